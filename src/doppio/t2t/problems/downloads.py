"""Where the public corpora are. The checksums are tensorflow-datasets' and PaddlePaddle's."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Archive:
    url: str
    sha256: str | None = None
    md5: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


NEWS_COMMENTARY_9 = Archive(
    "http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz",
    sha256="cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485",
)
NEWS_COMMENTARY_11 = Archive(
    "http://data.statmt.org/wmt16/translation-task/training-parallel-nc-v11.tgz",
    sha256="cfe8ab047e05043476e498ee765c98e939c7b7d6d294e856344c84476b619d6a",
)
COMMON_CRAWL = Archive(
    "http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
    sha256="c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
)
EUROPARL = Archive(
    "http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz",
    sha256="0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
)
GIGA_FREN = Archive(
    "http://www.statmt.org/wmt10/training-giga-fren.tar",
    sha256="3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a",
)
UNITED_NATIONS = Archive(
    "http://www.statmt.org/wmt13/training-parallel-un.tgz",
    sha256="29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47",
)
# The original took 2016's, which has no published checksum. Both hold newstest2013.
NEWS_DEV = Archive(
    "http://data.statmt.org/wmt19/translation-task/dev.tgz",
    sha256="7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7",
)
PENN_TREEBANK = Archive(
    "http://www.fit.vutbr.cz/~imikolov/rnnlm/simple-examples.tgz",
    md5="30177ea32e27c525793142b6bf2c8e2d",
)
SNLI = Archive("https://nlp.stanford.edu/projects/snli/snli_1.0.zip")
