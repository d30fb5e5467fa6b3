package finger

// One set of values serves every sensor. Lengths are in pixels at 500 dpi unless a comment says
// otherwise. Changing any of them calls for a new Version.

// Lighting and contrast.
const (
	denoiseSigma    float64 = 0.8
	denoiseContrast float64 = 40 // grey levels
	// levelSigma separates ridges from shading, and gainSigma (cells) evens out their contrast.
	levelSigma float64 = 2.8
	gainSigma  float64 = 0.75
	// heightLimit clips the relief, in local deviations.
	heightLimit float32 = 2.2
)

// Ridge flow. The sigmas are in cells.
const (
	// A cell's direction is voted on by its close neighbours and, to bridge scars, by a wider circle.
	nearVoteSigma  float64 = 0.8
	farVoteSigma   float64 = 2.5
	normalSigma    float64 = 0.7
	frequencySigma float64 = 2
)

// The mask and the cells' quality.
const (
	// Noise has a purity near leastPurity. Quality rises from poorPurity to goodPurity.
	leastPurity float32 = 0.25
	poorPurity  float32 = 0.2
	goodPurity  float32 = 0.7
	// bendAllowance gives back the purity that a clear core or delta loses by bending.
	bendAllowance float32 = 0.4
	// leastSwingShare is the faintest contrast that counts, as a share of the print's strong ridges'.
	leastSwingShare float32 = 0.13
	// A step in brightness is a rim if it is edgeSteepness times that contrast, and leastCliff grey levels.
	edgeSteepness float32 = 3
	leastCliff    float32 = 45
	// steadyHeight is the size of the wave, in local deviations, on unmistakable ridges.
	steadyHeight float32 = 0.4
)

// The enhancing filters' standard deviations along the ridges, and what picks among them.
const (
	bentLength  float64 = 3.2
	clearLength float64 = 4.5
	faintLength float64 = 6.5
	filterWidth float64 = 0.42 // across the ridges, in periods
	bentBelow   float32 = 0.8  // straightness
	faintBelow  float32 = 0.65 // purity
)

// Minutiae.
const (
	spurLength   float32 = 0.6 // periods
	cancelReach  float32 = 0.9 // periods
	borderGap    float32 = 6
	crowdPenalty float32 = 0.15
	leastQuality float32 = 0.1
)

// The likeness of two minutiae's surroundings.
const (
	// massPrior keeps two nearly empty neighbourhoods from looking alike.
	massPrior  float32 = 1.4
	flowWeight float32 = 1.5
)

// How skin moves, and how well a minutia is placed.
const (
	turnDeviation   float32 = 0.13 // turn and scale left after the first pair, per pixel of distance
	shearDeviation  float32 = 0.07
	wobbleDeviation float32 = 14
	wobbleReach     float32 = 130
	placeVariance   float32 = 16
	twistDeviation  float32 = 11 // 256ths of a turn
)

// The search for an alignment.
const (
	seedCount int = 32
	// A growth ends once it has missed patience more minutiae than it has paired, or when the rest
	// could lie anywhere within mostVariance.
	patience     int     = 6
	mostVariance float32 = 400
	// A pair's evidence is 0 if it is exact but as uncertain as chanceArea, in square pixels.
	chanceArea     float32 = 600
	likenessWeight float32 = 2.3
	leastEvidence  float32 = -0.3
	// The ridges are compared under the best few alignments, unless one trails by hopelessGap.
	overlayCount int     = 4
	hopelessGap  float32 = 6
)

// The score.
const (
	// leastTrust is what a pair keeps of its worth where the ridges round it are out of step.
	leastTrust float32 = 0.25
	// mostDensity caps the credit for ridges that are finer than usual.
	mostDensity    float32 = 1.1
	pairedWeight   float32 = 0.7
	fitWeight      float32 = 0.45
	unpairedWeight float32 = 0.36
	inStepWeight   float32 = 8
)
