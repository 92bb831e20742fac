teams:
  - {name: Ash Lab, accounts: [alpha], prize_ineligible: an organiser is a member}
  - {name: beta, missing_paper: none sent}
  - {name: gamma, late: false}
