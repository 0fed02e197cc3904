# The English-German corpora of the Conference on Machine Translation (WMT), for research use.
# The SHA-256 checksums are tensorflow-datasets 4.9.10's, and the MD5 is sacreBLEU 2.6.0's.
# None of these addresses has been tried with Doppio; --sources names others.
name: wmt
pair: [en, de]
settings: {shards: 100}
train:
  - training-parallel-nc-v11.tgz/training-parallel-nc-v11/news-commentary-v11.de-en
  - training-parallel-commoncrawl.tgz/commoncrawl.de-en
  - training-parallel-europarl-v7.tgz/training/europarl-v7.de-en
dev: [dev.tgz/dev/newstest2013]
test: [test-full.tgz/test-full/newstest2014-deen]
files:
  - name: training-parallel-nc-v11.tgz
    url: http://data.statmt.org/wmt16/translation-task/training-parallel-nc-v11.tgz
    sha256: cfe8ab047e05043476e498ee765c98e939c7b7d6d294e856344c84476b619d6a
    members:
      - training-parallel-nc-v11/news-commentary-v11.de-en.en
      - training-parallel-nc-v11/news-commentary-v11.de-en.de
  - name: training-parallel-commoncrawl.tgz
    url: http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
    members:
      - commoncrawl.de-en.en
      - commoncrawl.de-en.de
  - name: training-parallel-europarl-v7.tgz
    url: http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
    members:
      - training/europarl-v7.de-en.en
      - training/europarl-v7.de-en.de
  - name: dev.tgz
    url: http://data.statmt.org/wmt19/translation-task/dev.tgz
    sha256: 7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7
    members:
      - dev/newstest2013.en
      - dev/newstest2013.de
  - name: test-full.tgz
    url: https://statmt.org/wmt14/test-full.tgz
    md5: a8cd784e006feb32ac6f3d9ec7eb389a
    members:
      - test-full/newstest2014-deen-src.en.sgm
      - test-full/newstest2014-deen-ref.de.sgm
