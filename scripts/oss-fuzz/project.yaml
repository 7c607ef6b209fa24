# OSS-Fuzz also needs homepage, main_repo and primary_contact: add those of your repository.
language: rust
base_os_version: ubuntu-24-04
fuzzing_engines:
  - libfuzzer
sanitizers:
  - address
architectures:
  - x86_64
