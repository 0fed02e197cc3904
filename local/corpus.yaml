# The default corpus: interface strings, translated by the volunteers of Indico, OpenStack Horizon,
# Wagtail and JupyterLab. The wheels are read as zip files; they are never installed or run.
name: gettext
pivot: en
train:
  - indico-3.3.14-py3-none-any.whl
  - horizon-27.0.0-py3-none-any.whl
  - wagtail-8.0.1-py3-none-any.whl
  - jupyterlab_language_pack_de_de-4.5.post3-py2.py3-none-any.whl
files:
  - name: indico-3.3.14-py3-none-any.whl
    pip: indico==3.3.14
    sha256: d98e030e0f21d22b9d9423d7cb3f9fca472ac5c2c4f3d8c5d7026ed3ed6c9811
  - name: horizon-27.0.0-py3-none-any.whl
    pip: horizon==27.0.0
    sha256: 8a981dae4fb6626e71553aa185f6e429b0b1efb86b04b0a72c3b18ee04f1f990
  - name: wagtail-8.0.1-py3-none-any.whl
    pip: wagtail==8.0.1
    sha256: 1e6ad5c7891a54efce1400e168298b5a2cc343b642cee89c31bf5ec30c98b26c
  - name: jupyterlab_language_pack_de_de-4.5.post3-py2.py3-none-any.whl
    language: de
    pip: jupyterlab-language-pack-de-de==4.5.post3
    sha256: b716b56f7e0c884f42152d5e36c253ea0f32ca41f99097d842d3934f4a4bc7fb
