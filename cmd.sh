# shellcheck shell=bash
# Where jobs run. Each line is a launcher with its options; a value in the environment wins.
# run.pl runs jobs on this machine: `utils/run.pl --help`.

export train_cmd=${train_cmd:-run.pl}      # downloading, text, shards and scoring
export cuda_cmd=${cuda_cmd:-run.pl}        # training
export mkgraph_cmd=${mkgraph_cmd:-run.pl}  # averaging and export
export decode_cmd=${decode_cmd:-run.pl}    # decoding
