package verbs

// These mirror <infiniband/verbs.h> on 64-bit Linux. A structure that we only read
// stops after the last field that we need. The end-to-end tests compile a C
// program against the system's header and compare every figure.

type ibvDevice struct {
	_       [24]byte
	name    [64]byte
	_       [64]byte
	devPath [256]byte
}

type ibvContext struct {
	_           [12]uintptr
	pollCQ      uintptr
	reqNotifyCQ uintptr
	_           [12]uintptr
	postSend    uintptr
	postRecv    uintptr
	_           [5]uintptr
	_           int32
	asyncFD     int32
}

type ibvCompChannel struct {
	_  uintptr
	fd int32
}

type ibvMR struct {
	_    [36]byte
	lkey uint32
}

type ibvQP struct {
	_     [52]byte
	qpNum uint32
}

type ibvAsyncEvent struct {
	_         uintptr
	eventType int32
}

type ibvPortAttr struct {
	_         [2]int32
	activeMTU int32
	_         [35]byte
	flags     uint8
	_         [16]byte // the structure has grown, and may again
}

type ibvDeviceAttr struct {
	_         [80]byte
	maxMRSize uint64
	_         [5]uint32
	maxQP     int32
	_         [2]uint32
	maxSGE    int32
	_         [2]uint32
	maxCQE    int32
	maxMR     int32
	_         [23]uint32
}

type ibvQPCap struct {
	maxSendWR, maxRecvWR, maxSendSGE, maxRecvSGE, maxInlineData uint32
}

type ibvQPInitAttr struct {
	_              uintptr
	sendCQ, recvCQ uintptr
	_              uintptr
	cap            ibvQPCap
	qpType         int32
	sqSigAll       int32
}

type ibvAHAttr struct {
	_            [0]uint64
	dgid         [16]byte
	flowLabel    uint32
	sgidIndex    uint8
	hopLimit     uint8
	trafficClass uint8
	_            uint8
	dlid         uint16
	sl           uint8
	_            [2]uint8
	isGlobal     uint8
	portNum      uint8
}

type ibvQPAttr struct {
	qpState         int32
	_               int32
	pathMTU         int32
	_               int32
	qkey            uint32
	_               [2]uint32 // both packet sequence numbers start at 0
	destQPNum       uint32
	_               uint32 // access flags: none, so peers can touch no memory
	_               ibvQPCap
	ahAttr          ibvAHAttr
	_               ibvAHAttr
	pkeyIndex       uint16
	_               [4]byte
	maxRdAtomic     uint8
	maxDestRdAtomic uint8
	minRNRTimer     uint8
	portNum         uint8
	timeout         uint8
	retryCnt        uint8
	rnrRetry        uint8
	_               [2]uint32
}

type ibvSGE struct {
	addr         uintptr
	length, lkey uint32
}

type ibvRecvWR struct {
	wrID   uint64
	_      uintptr
	sgList uintptr
	numSGE int32
}

type ibvSendWR struct {
	wrID       uint64
	next       uintptr
	sgList     uintptr
	numSGE     int32
	opcode     int32
	_          [2]uint32
	ah         uintptr
	remoteQPN  uint32
	remoteQKey uint32
	_          [72]byte
}

type ibvWC struct {
	wrID    uint64
	status  int32
	_       [2]uint32
	byteLen uint32
	_       [3]uint32
	wcFlags uint32
	_       uint16
	slid    uint16
	_       [2]uint8
}

const (
	ibvAccessLocalWrite = 1
	ibvWRSend           = 2
	ibvWCSuccess        = 0
	ibvWCGRH            = 1
	ibvQPFGRHRequired   = 1
	ibvMTU256           = 1

	ibvQPTRC = 2
	ibvQPTUD = 4

	ibvQPSInit = 1
	ibvQPSRTR  = 2
	ibvQPSRTS  = 3

	ibvEventCQErr       = 0
	ibvEventDeviceFatal = 8

	ibvQPState           = 1 << 0
	ibvQPAccessFlags     = 1 << 3
	ibvQPPKeyIndex       = 1 << 4
	ibvQPPort            = 1 << 5
	ibvQPQKey            = 1 << 6
	ibvQPAV              = 1 << 7
	ibvQPPathMTU         = 1 << 8
	ibvQPTimeout         = 1 << 9
	ibvQPRetryCnt        = 1 << 10
	ibvQPRNRRetry        = 1 << 11
	ibvQPRQPSN           = 1 << 12
	ibvQPMaxQPRdAtomic   = 1 << 13
	ibvQPMinRNRTimer     = 1 << 15
	ibvQPSQPSN           = 1 << 16
	ibvQPMaxDestRdAtomic = 1 << 17
	ibvQPDestQPN         = 1 << 20
)
