# For steps/self_train.sh, whose model gives the shape. docs/settings.md lists every key.
start_share: 0
compare_start: false

dropout: 0.1
r_drop: 2.5

optimizer: muon
muon_rate: 0.005
embedding_decay: 0.15
warmup_steps: 20
batch_tokens: 2000
max_epochs: 6
min_steps: 100
checkpoint_steps: 200
