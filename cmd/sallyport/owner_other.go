//go:build !unix

package main

func ownerOf(string) uint32 { return 0 }
