package finger

// Settings of extraction.
const (
	nearVoteSigma   float64 = 0.8
	farVoteSigma    float64 = 2.5
	farVoteWeight   float32 = 1
	normalSigma     float64 = 0.7
	frequencySigma  float64 = 2
	leastPurity     float32 = 0.25
	leastSwingShare float32 = 0.1
	bentLength      float64 = 3.2
	clearLength     float64 = 4.5
	faintLength     float64 = 6.5
	filterWidth     float64 = 0.45
	bentBelow       float32 = 0.8
	faintBelow      float32 = 0.65
	spurLength      float32 = 0.8
	leastQuality    float32 = 0.1
	cancelReach     float32 = 0.9
	crowdPenalty    float32 = 0.15
	borderGap       float32 = 8
	poorPurity      float32 = 0.3
	goodPurity      float32 = 0.8
	bendAllowance   float32 = 0.4
	levelSigma      float64 = 3
	gainSigma       float64 = 0.6
	heightLimit     float32 = 1.6
	edgeSteepness   float32 = 3
	denoiseSigma    float64 = 1
	denoiseContrast float64 = 40
	bandFavour      float64 = 1
)

// Settings of comparison.
const (
	massPrior       float32 = 1
	flowWeight      float32 = 1.5
	turnDeviation   float32 = 0.13
	shearDeviation  float32 = 0.07
	wobbleDeviation float32 = 14
	wobbleReach     float32 = 130
	seedCount       int     = 24
	likenessWeight  float32 = 2
	patience        int     = 6
	leastEvidence   float32 = -0.3
	mostVariance    float32 = 400
	placeVariance   float32 = 16
	twistDeviation  float32 = 11
	chanceArea      float32 = 400
	overlayCount    int     = 3
	hopelessGap     float32 = 6
	pairedWeight    float32 = 0.5
	fitWeight       float32 = 0.35
	unpairedWeight  float32 = 0.35
	inStepWeight    float32 = 8
	astrayWeight    float32 = 0.5
)
