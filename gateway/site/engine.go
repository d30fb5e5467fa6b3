package site

import (
	"github.com/sallyport-gateway/sallyport/biometric"
	"github.com/sallyport-gateway/sallyport/internal/config"
)

// NewEngine returns the biometric engine that a config asks for, with the face pack if the site has it.
func NewEngine(cfg *config.Config) (*biometric.Engine, error) {
	return biometric.New(biometric.Options{ModelsDir: ModelsDir(cfg), FalseMatchRate: cfg.FalseMatchRate})
}
