# A few minutes on two cores, for about 10,000 short pairs. docs/settings.md lists every key.
bpe_merges: 2500

encoder_layers: 3
decoder_layers: 2
width: 128
feed_forward: 256
heads: 4
dropout: 0.1

optimizer: muon
batch_tokens: 2048
max_epochs: 12
checkpoint_steps: 50
report_steps: 25
