package main

func wideRows() []row { return nil }
