"""`ynp record --hosts`: one application on many hosts, into one snapshot."""
