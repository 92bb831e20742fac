# The steps that score as `unicode` did in speechboard 0.2.0, for a competition that is under way.
# Put them in place of `normalise: unicode`. This is not a whole challenge file.
normalise:
  - nfc
  - {replace: '\[[^\]]++(*SKIP)\]|\(\?+\)', with: ' '}
  - {replace: '[’‘ʼ]', with: "'"}
  - {replace: '(?V1)[\p{P}--[\x27‐‑\-]]|(?<![\p{L}\p{M}])[-‐‑]|[-‐‑](?![\p{L}\p{M}])', with: ' '}
  # These two matter only in Turkish and Azerbaijani, which had no rules of case of their own.
  - {replace: 'I', with: 'i'}
  - {replace: 'İ', with: 'i\u0307'}
  - lower
