// Package soak holds the long test that `make soak` runs: two servers on one Neo4j, under a mix of
// reads and changes, while a server is killed again and again and the database is restarted once.
package soak
