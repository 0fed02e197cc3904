# The English-French corpora of the Conference on Machine Translation (WMT), for research use.
# The SHA-256 checksums are tensorflow-datasets 4.9.10's, and the MD5 is sacreBLEU 2.6.0's.
# None of these addresses has been tried with Doppio; --sources names others.
name: wmt
pair: [en, fr]
settings: {shards: 100}
train:
  - training-parallel-commoncrawl.tgz/commoncrawl.fr-en
  - training-parallel-europarl-v7.tgz/training/europarl-v7.fr-en
  - training-parallel-nc-v9.tgz/training/news-commentary-v9.fr-en
  - training-giga-fren.tar/giga-fren.release2.fixed
  - training-parallel-un.tgz/un/undoc.2000.fr-en
dev: [dev.tgz/dev/newstest2013]
test: [test-full.tgz/test-full/newstest2014-fren]
files:
  - name: training-parallel-commoncrawl.tgz
    url: http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
    members:
      - commoncrawl.fr-en.en
      - commoncrawl.fr-en.fr
  - name: training-parallel-europarl-v7.tgz
    url: http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
    members:
      - training/europarl-v7.fr-en.en
      - training/europarl-v7.fr-en.fr
  - name: training-parallel-nc-v9.tgz
    url: http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
    sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
    members:
      - training/news-commentary-v9.fr-en.en
      - training/news-commentary-v9.fr-en.fr
  - name: training-giga-fren.tar
    url: http://www.statmt.org/wmt10/training-giga-fren.tar
    sha256: 3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a
    members:
      - giga-fren.release2.fixed.en.gz
      - giga-fren.release2.fixed.fr.gz
  - name: training-parallel-un.tgz
    url: http://www.statmt.org/wmt13/training-parallel-un.tgz
    sha256: 29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47
    members:
      - un/undoc.2000.fr-en.en
      - un/undoc.2000.fr-en.fr
  - name: dev.tgz
    url: http://data.statmt.org/wmt19/translation-task/dev.tgz
    sha256: 7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7
    members:
      - dev/newstest2013.en
      - dev/newstest2013.fr
  - name: test-full.tgz
    url: https://statmt.org/wmt14/test-full.tgz
    md5: a8cd784e006feb32ac6f3d9ec7eb389a
    members:
      - test-full/newstest2014-fren-src.en.sgm
      - test-full/newstest2014-fren-ref.fr.sgm
