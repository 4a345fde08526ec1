package verbs

// These mirror <rdma/rdma_user_cm.h>, and are checked as those of abi.go are.

type rdmaUCMCmdHdr struct {
	cmd     uint32
	in, out uint16
}

type rdmaUCMCreateID struct {
	uid, response uint64
	ps            uint16
	qpType        uint8
}

type rdmaUCMDestroyID struct {
	response uint64
	id       uint32
}

type rdmaUCMBindIP struct {
	_    uint64
	addr [28]byte
	id   uint32
}

type rdmaUCMResolveIP struct {
	srcAddr, dstAddr [28]byte
	id, timeoutMS    uint32
}

type rdmaUCMResolveRoute struct{ id, timeoutMS uint32 }

type rdmaUCMListen struct{ id, backlog uint32 }

type rdmaUCMQuery struct {
	response   uint64
	id, option uint32
}

type rdmaUCMQueryAddrResp struct {
	nodeGUID [8]byte
	portNum  uint8
	_        [7]byte
	srcAddr  [128]byte
	_        [17]uint64
}

type rdmaUCMConnParam struct {
	qpNum          uint32
	_              uint32
	privateData    [256]byte
	privateDataLen uint8
	_              [6]uint8
	valid          uint8
}

type rdmaUCMConnect struct {
	connParam rdmaUCMConnParam
	id        uint32
	_         [3]uint32
}

type rdmaUCMReject struct {
	id             uint32
	privateDataLen uint8
	_              [3]uint8
	privateData    [256]byte
}

type rdmaUCMSetOption struct {
	optval                     uint64
	id, level, optname, optlen uint32
}

type rdmaUCMGetEvent struct{ response uint64 }

type rdmaUCMEventResp struct {
	_         uint64
	id, event uint32
	status    int32
	conn      rdmaUCMConnParam
	_         [11]uint32
}

const (
	rdmaUserCMCmdCreateID     = 0
	rdmaUserCMCmdDestroyID    = 1
	rdmaUserCMCmdBindIP       = 2
	rdmaUserCMCmdResolveIP    = 3
	rdmaUserCMCmdResolveRoute = 4
	rdmaUserCMCmdConnect      = 6
	rdmaUserCMCmdListen       = 7
	rdmaUserCMCmdReject       = 9
	rdmaUserCMCmdGetEvent     = 12
	rdmaUserCMCmdSetOption    = 14
	rdmaUserCMCmdQuery        = 19

	rdmaUserCMQueryAddr = 0
	rdmaPSTCP           = 0x106
	rdmaOptionID        = 0
	rdmaOptionIDTOS     = 0
)
