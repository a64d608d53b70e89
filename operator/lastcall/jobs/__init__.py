"""Count the jobs that stopping workers finish, lose and repeat, from the ids in their logs. Pure."""
