teams:
  - {name: Ash Lab, accounts: [ash], prize_ineligible: an organiser is a member}
  - {name: Birch, accounts: [birch]}
