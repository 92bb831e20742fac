"""`unseal`: the final scores on the hosted leaderboard."""
