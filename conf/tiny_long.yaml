# The shape of conf/tiny.yaml, guarded against overfitting so that it gains from a long training.
bpe_merges: 6000

encoder_layers: 4
decoder_layers: 4
width: 128
feed_forward: 256
heads: 4
informed_start: true
dropout: 0.1
dropout_warmup_epochs: 4
r_drop: 2.5

optimizer: muon
embedding_decay: 0.15
batch_tokens: 2000
max_epochs: 44
min_steps: 300
checkpoint_steps: 400

beam: 5
alpha: 1.5
