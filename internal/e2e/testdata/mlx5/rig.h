/* A modelled ConnectX under the real libibverbs and mlx5 provider. See docs/testing.md.
 *
 * kernel.c answers the uverbs commands, nic.c runs the queues, port.c follows the
 * sysfs tree and the switches, and wire.c moves packets. One lock guards it all.
 */
#define _GNU_SOURCE
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum { MAX_DEVICES = 32, MAX_GIDS = 32, MAX_HANDLES = 1 << 16, MAX_SGE = 30, MAX_MTU = 4096, GRH_SIZE = 40 };

enum counter {
	XMIT_PACKETS, XMIT_BYTES, RCV_PACKETS, RCV_BYTES, OUT_OF_BUFFER, OUT_OF_SEQUENCE, DUPLICATE_REQUEST,
	PACKET_SEQ_ERR, RNR_NAK_RETRY_ERR, LOCAL_ACK_TIMEOUT_ERR, RETRIES_EXCEEDED,
	REQ_CQE_ERROR, REQ_CQE_FLUSH_ERROR, RESP_CQE_ERROR, RESP_CQE_FLUSH_ERROR, COUNTERS
};

struct gid {
	union ibv_gid value;
	bool v2;
	int users, lock_fd; /* a locked slot is not given to a new address */
};

struct device {
	int number, ifindex, mtu;
	int sockets[2]; /* IPv4, IPv6 */
	bool open, active, stalled;
	struct gid gids[MAX_GIDS];
	uint64_t counted[COUNTERS], written[COUNTERS];
};

/* An open uverbs device. */
struct context {
	struct context *next;
	struct device *device;
	int events;
	bool gone, destroy_fails;
};

enum kind { PD, MR, CQ, QP, AH };

struct object {
	enum kind kind;
	struct context *context;
	uint32_t handle;
	size_t locked;
	volatile uint32_t *doorbell; /* CQ and QP */
	struct gid *gid;             /* AH and connected QP */
};

struct mr {
	struct object o;
	uint64_t start, length, iova;
};

struct cq {
	struct object o;
	uint64_t user;
	struct mlx5_cqe64 *ring;
	uint32_t size, produced;
	int events;
	bool armed, overflowed;
};

/* Where a packet goes, and how it is marked. */
struct path {
	union ibv_gid to;
	uint32_t flow_label;
	uint16_t source_port;
	uint8_t mac[6], gid_index, class, hop_limit;
};

struct qp {
	struct object o;
	struct qp *next;
	struct cq *send_cq, *recv_cq;
	struct ibv_qp_cap cap;
	bool reliable;
	enum ibv_qp_state state;
	uint32_t number, user_index, qkey;

	/* The send ring counts in blocks of 64 bytes, the receive ring in entries. */
	uint8_t *sq, *rq;
	uint32_t sq_size, rq_size, rq_shift;
	uint16_t sq_done, rq_done;

	/* The rest is for RC. */
	struct path path;
	uint32_t remote, mtu;
	uint8_t timeout, retry_count, rnr_retry, retries, rnr_retries;
	uint32_t done_psn, unacked_psn, next_psn; /* done_psn starts the request at sq_done */
	uint64_t deadline;
	bool rnr_wait;
	uint32_t expected_psn, received;
	bool nak_sent;
};

/* kernel.c */
extern pthread_mutex_t lock;
extern struct context *contexts;
extern struct qp *qps;
extern size_t locked_now, locked_peak;
struct context *uverbs(int fd);
void *find(struct context *, uint32_t handle, enum kind);
struct qp *find_qp(struct device *, uint32_t number);
uint32_t qp_block(void);
void raise_event(struct context *, enum ibv_event_type, uint64_t element);
void disassociate(struct context *, bool destroy_fails);

/* nic.c */
void hook_doorbells(struct ibv_context *);
void hook_extended_doorbell(struct ibv_qp_ex *);
void run_send_queue(struct qp *);
void fail_qp(struct qp *);
void run_timers(void);
void receive(struct device *, const uint8_t grh[GRH_SIZE], const uint8_t *packet, size_t size);

/* port.c */
struct device *open_port(int number);
bool read_switch(struct device *, const char *name, char value[64]);
void hold_gid(struct object *, int index);
void release_gid(struct object *);
void count(struct device *, enum counter, uint64_t);
void publish_soon(void);
uint64_t now(void);
void wake_at(uint64_t);

/* wire.c */
int open_wire(struct device *);
int resolve(int ifindex, union ibv_gid from, union ibv_gid to, uint8_t mac[6], uint8_t *hop_limit);
void transmit(struct device *, const struct path *, const void *packet, size_t size);
void drain_wire(struct device *, int socket);
