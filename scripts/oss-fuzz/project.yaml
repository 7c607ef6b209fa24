# OSS-Fuzz also needs homepage, main_repo and primary_contact: add those of your repository.
language: rust
fuzzing_engines:
  - libfuzzer
# The oracles do the detecting, and CPython runs in other processes.
sanitizers:
  - none
architectures:
  - x86_64
