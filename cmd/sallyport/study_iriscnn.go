package main

import "github.com/sallyport-gateway/sallyport/internal/studies/iriscnn"

func init() { registerStudy(iriscnn.Study()) }
