package main

import "github.com/sallyport-gateway/sallyport/internal/studies/expressions"

func init() { registerStudy(expressions.Study()) }
