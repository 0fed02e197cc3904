# Sentences and translations by the members of Tatoeba, who are named in the file's third column,
# compiled by manythings.org. CC BY 2.0 FR. Simplified and traditional characters are mixed.
name: tatoeba
pivot: zh
train: [cmn.txt]
files:
  - name: cmn.txt
    url: https://raw.githubusercontent.com/13luoyu/Transformer-machine-translation/aa43963320ccfacebd1d3542deae559bbca58d03/cmn.txt
    sha256: aa264a2447b26ab7c9d413f8321f9e2a779fd134b5118306b6e26a3499b3926e
