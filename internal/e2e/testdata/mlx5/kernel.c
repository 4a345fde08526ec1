/* The kernel's side of /dev/infiniband/uverbsN.
 *
 * The device files are copies of /dev/zero, whose ioctl gives ENOTTY. libibverbs then
 * falls back to commands by write(), which end here.
 */
#include "rig.h"
#include <dlfcn.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { MAX_FDS = 1 << 16, FIRST_HANDLE = 0x101 };

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
struct context *contexts;
struct qp *qps;
size_t locked_now, locked_peak;

static struct object *objects[MAX_HANDLES];
static struct context *context_of[MAX_FDS];
/* By the program's descriptor of a completion channel: the end that we write to. */
static struct channel { struct context *context; int events; } channels[MAX_FDS];

static size_t page_size(void)
{
	const char *size = getenv("MLX5_RIG_PAGE_SIZE");
	return size ? atoi(size) : 4096;
}

/* No capability lifts the limit. */
static size_t lock_limit(void)
{
	const char *kib = getenv("MLX5_RIG_MEMLOCK");
	struct rlimit limit;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	return kib && *kib ? strtoull(kib, NULL, 10) << 10 : limit.rlim_cur;
}

/* Objects */

void *find(struct context *c, uint32_t handle, enum kind kind)
{
	struct object *o = handle < MAX_HANDLES ? objects[handle] : NULL;
	return o && o->context == c && o->kind == kind ? o : NULL;
}

struct qp *find_qp(struct device *d, uint32_t number)
{
	struct qp *qp = (struct qp *)objects[number % MAX_HANDLES];
	return qp && qp->o.kind == QP && qp->number == number && qp->o.context->device == d && !qp->o.context->gone ? qp : NULL;
}

/* Each process of a node numbers its queue pairs from a block of its own. */
uint32_t qp_block(void)
{
	static int block = -1;
	if (block < 0) {
		struct sockaddr_un name = { .sun_family = AF_UNIX };
		int claim = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
		do
			sprintf(name.sun_path + 1, "mlx5-rig-%d", ++block);
		while (bind(claim, (void *)&name, sizeof name) && block < 255);
	}
	return block * MAX_HANDLES;
}

/* The kernel pins a page of doorbell records once, however many queues share it.
 * This returns the bytes that one more user (+1) or one fewer (-1) pins or frees. */
static size_t use_doorbell(volatile uint32_t *record, int change)
{
	static struct { uintptr_t page; int users; } pages[4096], *p, *spare;
	uintptr_t page = (uintptr_t)record / page_size();
	if (!record)
		return 0;
	for (p = pages, spare = NULL; p->page && p->page != page; p++)
		spare = p->users ? spare : p;
	if (!p->page && spare)
		p = spare;
	p->page = page;
	p->users += change;
	return p->users == (change > 0) ? page_size() : 0;
}

/* Makes an object that pins size bytes at address, or sets errno. */
static void *create(struct context *c, enum kind kind, size_t struct_size, uint64_t address, size_t size, uint64_t doorbell)
{
	static uint32_t last = FIRST_HANDLE;
	/* With larger pages, what mmap returned would have been aligned to them. */
	size_t pinned = size ? roundup(address % 4096 + size, page_size()) : 0;
	size_t total = locked_now + pinned + use_doorbell((void *)doorbell, +1);
	for (int tries = 0; tries < MAX_HANDLES && (!tries || objects[last]); tries++)
		last = last + 1 < MAX_HANDLES ? last + 1 : FIRST_HANDLE;
	if (objects[last] || (total > locked_now && total > lock_limit())) {
		use_doorbell((void *)doorbell, -1);
		errno = lock_limit() ? ENOMEM : EPERM;
		return NULL;
	}
	locked_now = total;
	locked_peak = MAX(locked_peak, total);
	publish_soon();
	struct object *o = objects[last] = calloc(1, struct_size);
	*o = (struct object){ .kind = kind, .context = c, .handle = last, .locked = pinned, .doorbell = (void *)doorbell };
	return o;
}

/* Gives back all that an object holds but its handle. */
static void release(struct object *o)
{
	locked_now -= o->locked + use_doorbell(o->doorbell, -1);
	o->locked = 0;
	o->doorbell = NULL;
	release_gid(o);
	publish_soon();
	for (struct qp **qp = &qps; o->kind == QP && *qp; qp = &(*qp)->next)
		if (&(*qp)->o == o) {
			*qp = (*qp)->next;
			break;
		}
}

static int destroy(struct object *o)
{
	if (!o)
		return EINVAL;
	release(o);
	objects[o->handle] = NULL;
	free(o);
	return 0;
}

/* Events */

/* Returns the program's end of an event queue. Its name shows in /proc/PID/fd. */
static int event_queue(const char *kind, int *ours)
{
	char our_name[64], their_name[64];
	sprintf(our_name, "/dev/infiniband/rig.%d", getpid());
	sprintf(their_name, "/dev/infiniband/%s.%d", kind, getpid());
	mkfifo(our_name, 0600);
	*ours = open(our_name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	int theirs = link(our_name, their_name) ? -1 : open(their_name, O_RDONLY | O_CLOEXEC);
	unlink(our_name);
	unlink(their_name);
	return theirs;
}

static void end_queue(int *ours)
{
	if (*ours >= 0)
		syscall(SYS_close, *ours);
	*ours = -1;
}

void raise_event(struct context *c, enum ibv_event_type type, uint64_t element)
{
	struct ib_uverbs_async_event_desc event = { .element = element, .event_type = type };
	syscall(SYS_write, c->events, &event, sizeof event);
}

/* Takes the device away from under a program that still has it open. */
void disassociate(struct context *c, bool destroy_fails)
{
	raise_event(c, IBV_EVENT_DEVICE_FATAL, 0);
	c->gone = true;
	c->destroy_fails = destroy_fails;
	end_queue(&c->events);
	for (int fd = 0; fd < MAX_FDS; fd++)
		if (channels[fd].context == c) {
			end_queue(&channels[fd].events);
			channels[fd].context = NULL;
		}
	for (int handle = 0; handle < MAX_HANDLES; handle++)
		if (objects[handle] && objects[handle]->context == c)
			release(objects[handle]);
}

/* Commands. Each returns an errno. The provider's part of a message follows the core's. */

static int get_context(struct context *c, struct ib_uverbs_get_context *in, struct ib_uverbs_get_context_resp *out)
{
	struct mlx5_ib_alloc_ucontext_req_v2 *request = (void *)in->driver_data;
	out->async_fd = event_queue("async-events", &c->events);
	out->num_comp_vectors = 1;
	*(struct mlx5_ib_alloc_ucontext_resp *)out->driver_data = (struct mlx5_ib_alloc_ucontext_resp){
		.qp_tab_size = 1 << 17, .bf_reg_size = 512, .tot_bfregs = request->total_num_bfregs, .cache_line_size = 64,
		.max_sq_desc_sz = 1024, .max_rq_desc_sz = 512, .max_send_wqebb = 1 << 15, .max_recv_wr = 1 << 15,
		.num_ports = 1, .cqe_version = 1, .cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.log_uar_size = 12, .num_uars_per_page = page_size() / 4096,
		.response_length = sizeof(struct mlx5_ib_alloc_ucontext_resp),
	};
	return 0;
}

static uint32_t max_sge(struct device *d)
{
	char value[64];
	return read_switch(d, "max_sge", value) ? MAX(atoi(value), 1) : MAX_SGE;
}

static int query_device(struct context *c, struct ib_uverbs_query_device_resp *out)
{
	*out = (struct ib_uverbs_query_device_resp){
		.fw_ver = 28ULL << 32 | 39 << 16 | 1002, .vendor_id = 0x2c9, .vendor_part_id = 4129, .phys_port_cnt = 1,
		.max_mr_size = UINT64_MAX, .page_size_cap = ~(page_size() - 1), .max_qp = 1 << 17, .max_qp_wr = 1 << 15,
		.max_sge = max_sge(c->device), .max_cq = 1 << 24, .max_cqe = (1 << 22) - 1, .max_mr = 1 << 24,
		.max_pd = 1 << 23, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16, .max_ah = INT32_MAX, .max_pkeys = 1,
	};
	return 0;
}

static int query_port(struct device *d, struct ib_uverbs_query_port *in, struct ib_uverbs_query_port_resp *out)
{
	enum { WIDTH_4X = 2, SPEED_NDR = 128, DISABLED = 3, LINK_UP = 5 };
	*out = (struct ib_uverbs_query_port_resp){
		.state = d->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN, .phys_state = d->active ? LINK_UP : DISABLED,
		.max_mtu = IBV_MTU_4096, .active_mtu = __builtin_ctz(d->mtu) - 7, .max_msg_sz = 1 << 30,
		.gid_tbl_len = MAX_GIDS, .pkey_tbl_len = 1, .active_width = WIDTH_4X, .active_speed = SPEED_NDR,
		.link_layer = IBV_LINK_LAYER_ETHERNET, .flags = IBV_QPF_GRH_REQUIRED,
	};
	return in->port_num == 1 ? 0 : EINVAL;
}

static int alloc_pd(struct context *c, struct ib_uverbs_alloc_pd_resp *out)
{
	struct object *pd = create(c, PD, sizeof *pd, 0, 0, 0);
	if (!pd)
		return errno;
	out->pd_handle = pd->handle;
	return 0;
}

static int reg_mr(struct context *c, struct ib_uverbs_reg_mr *in, struct ib_uverbs_reg_mr_resp *out)
{
	struct mr *mr = create(c, MR, sizeof *mr, in->start, in->length, 0);
	if (!mr)
		return errno;
	*mr = (struct mr){ mr->o, in->start, in->length, in->hca_va };
	out->mr_handle = out->lkey = out->rkey = mr->o.handle;
	return 0;
}

static int create_channel(struct context *c, struct ib_uverbs_create_comp_channel_resp *out)
{
	int ours, theirs = event_queue("completion-events", &ours);
	if (theirs < 0 || theirs >= MAX_FDS)
		return EMFILE;
	channels[out->fd = theirs] = (struct channel){ c, ours };
	return 0;
}

static int create_cq(struct context *c, struct ib_uverbs_create_cq *in, struct ib_uverbs_create_cq_resp *out)
{
	struct mlx5_ib_create_cq *ring = (void *)in->driver_data;
	if (ring->cqe_size != sizeof(struct mlx5_cqe64) || in->comp_channel >= MAX_FDS)
		return EINVAL;
	struct cq *cq = create(c, CQ, sizeof *cq, ring->buf_addr, (in->cqe + 1) * ring->cqe_size, ring->db_addr);
	if (!cq)
		return errno;
	cq->user = in->user_handle;
	cq->ring = (void *)ring->buf_addr;
	cq->size = in->cqe + 1;
	cq->events = in->comp_channel < 0 ? -1 : channels[in->comp_channel].events;
	hook_doorbells(((struct ibv_cq *)in->user_handle)->context);
	out->cqe = in->cqe;
	out->cq_handle = ((struct mlx5_ib_create_cq_resp *)out->driver_data)->cqn = cq->o.handle;
	return 0;
}

static int destroy_cq(struct context *c, struct ib_uverbs_destroy_cq *in, struct ib_uverbs_destroy_cq_resp *out)
{
	struct cq *cq = find(c, in->cq_handle, CQ);
	if (!cq)
		return EINVAL;
	for (struct qp *qp = qps; qp; qp = qp->next)
		if (qp->send_cq == cq || qp->recv_cq == cq)
			return EBUSY;
	/* We do not see which events were read, so an unacknowledged one is forgiven. */
	out->comp_events_reported = ((struct ibv_cq *)cq->user)->comp_events_completed;
	out->async_events_reported = ((struct ibv_cq *)cq->user)->async_events_completed;
	return destroy(&cq->o);
}

static int create_qp(struct context *c, struct ib_uverbs_create_qp *in, struct ib_uverbs_create_qp_resp *out)
{
	struct mlx5_ib_create_qp *rings = (void *)in->driver_data;
	struct cq *send_cq = find(c, in->send_cq_handle, CQ), *recv_cq = find(c, in->recv_cq_handle, CQ);
	bool reliable = in->qp_type == IBV_QPT_RC;
	char refused[64];
	if (in->is_srq || (!reliable && in->qp_type != IBV_QPT_UD))
		return EOPNOTSUPP;
	if (!send_cq || !recv_cq || MAX(in->max_send_sge, in->max_recv_sge) > max_sge(c->device))
		return EINVAL;
	if (read_switch(c->device, "refuse_qp", refused) && (!*refused || !strcmp(refused, reliable ? "rc" : "ud")))
		return ENOMEM;
	size_t rq_bytes = rings->rq_wqe_count << rings->rq_wqe_shift;
	struct qp *qp = create(c, QP, sizeof *qp, rings->buf_addr, rq_bytes + rings->sq_wqe_count * MLX5_SEND_WQE_BB, rings->db_addr);
	if (!qp)
		return errno;
	*qp = (struct qp){
		.o = qp->o, .next = qps, .send_cq = send_cq, .recv_cq = recv_cq, .reliable = reliable,
		.cap = { in->max_send_wr, in->max_recv_wr, in->max_send_sge, in->max_recv_sge, in->max_inline_data },
		.number = qp_block() + qp->o.handle, .user_index = rings->uidx,
		.rq = (uint8_t *)rings->buf_addr, .rq_size = rings->rq_wqe_count, .rq_shift = rings->rq_wqe_shift,
		.sq = (uint8_t *)rings->buf_addr + rq_bytes, .sq_size = rings->sq_wqe_count,
	};
	qps = qp;
	hook_extended_doorbell((struct ibv_qp_ex *)in->user_handle);
	out->qp_handle = qp->o.handle;
	out->qpn = qp->number;
	memcpy(&out->max_send_wr, &qp->cap, sizeof qp->cap);
	((struct mlx5_ib_create_qp_resp *)out->driver_data)->bfreg_index = 1;
	return 0;
}

static int query_qp(struct qp *qp, struct ib_uverbs_query_qp_resp *out)
{
	if (!qp)
		return EINVAL;
	memcpy(&out->max_send_wr, &qp->cap, sizeof qp->cap);
	out->qp_state = out->cur_qp_state = qp->state;
	return 0;
}

/* Finds the next hop's MAC address, which can take a second. It lets go of the lock meanwhile. */
static int next_hop(struct context *c, struct path *path)
{
	static const union ibv_gid none;
	struct device *d = c->device;
	if (path->gid_index >= MAX_GIDS || !memcmp(&d->gids[path->gid_index].value, &none, sizeof none))
		return ENODATA;
	struct gid from = d->gids[path->gid_index];
	if (!from.v2)
		return EOPNOTSUPP;
	pthread_mutex_unlock(&lock);
	int error = resolve(d->ifindex, from.value, path->to, path->mac, &path->hop_limit);
	pthread_mutex_lock(&lock);
	return c->gone ? EIO : error;
}

/* The label that the kernel makes up for a connection that has none. */
static uint32_t default_flow_label(uint32_t ours, uint32_t theirs)
{
	uint64_t product = (uint64_t)ours * theirs;
	product ^= product >> 20;
	return (product ^ product >> 40) & 0xfffff;
}

static int connect_qp(struct context *c, struct qp *qp, struct ib_uverbs_qp_dest *to, uint32_t remote)
{
	struct path path = { .flow_label = to->flow_label, .gid_index = to->sgid_index, .class = to->traffic_class };
	memcpy(&path.to, to->dgid, sizeof path.to);
	path.source_port = ibv_flow_label_to_udp_sport(to->flow_label ?: default_flow_label(qp->number, remote));
	int error = to->is_global ? next_hop(c, &path) : EINVAL;
	if (!error) {
		qp->path = path;
		qp->remote = remote;
		hold_gid(&qp->o, path.gid_index);
	}
	return error;
}

static int modify_qp(struct context *c, struct ib_uverbs_modify_qp *in)
{
	struct qp *qp = find(c, in->qp_handle, QP);
	uint32_t mask = in->attr_mask;
	if (!qp)
		return EINVAL;
	enum ibv_qp_state state = mask & IBV_QP_STATE ? in->qp_state : qp->state;
	if (state != IBV_QPS_RESET && state != IBV_QPS_ERR && state != qp->state && state != qp->state + 1)
		return EINVAL;
	if (qp->reliable && state == IBV_QPS_RTR) {
		if (!(mask & IBV_QP_AV) || !(mask & IBV_QP_PATH_MTU) || in->path_mtu < IBV_MTU_256 || in->path_mtu > IBV_MTU_4096)
			return EINVAL;
		int error = connect_qp(c, qp, &in->dest, in->dest_qp_num);
		if (error)
			return error;
		qp->mtu = 128 << in->path_mtu;
	}
	if (mask & IBV_QP_QKEY)
		qp->qkey = in->qkey;
	if (mask & IBV_QP_RQ_PSN)
		qp->expected_psn = in->rq_psn;
	if (mask & IBV_QP_SQ_PSN)
		qp->done_psn = qp->unacked_psn = qp->next_psn = in->sq_psn;
	if (mask & IBV_QP_TIMEOUT)
		qp->timeout = in->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		qp->retry_count = in->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		qp->rnr_retry = in->rnr_retry;
	qp->state = state;
	if (state == IBV_QPS_RESET)
		qp->sq_done = qp->rq_done = qp->deadline = qp->received = qp->retries = qp->rnr_retries = qp->rnr_wait = qp->nak_sent = 0;
	if (state == IBV_QPS_ERR)
		fail_qp(qp);
	return 0;
}

/* The provider builds a UD address vector itself, and takes only the MAC address from here. */
static int create_ah(struct context *c, struct ib_uverbs_create_ah *in, struct ib_uverbs_create_ah_resp *out)
{
	struct mlx5_ib_create_ah_resp *reply = (void *)out->driver_data;
	struct path path = { .gid_index = in->attr.grh.sgid_index };
	memcpy(&path.to, in->attr.grh.dgid, sizeof path.to);
	int error = next_hop(c, &path);
	if (error)
		return error;
	struct object *ah = create(c, AH, sizeof *ah, 0, 0, 0);
	if (!ah)
		return errno;
	hold_gid(ah, path.gid_index);
	out->ah_handle = ah->handle;
	reply->response_length = sizeof *reply;
	memcpy(reply->dmac, path.mac, sizeof path.mac);
	return 0;
}

static int command(struct context *c, const struct ib_uverbs_cmd_hdr *header)
{
	void *in = (void *)(header + 1), *out = NULL;
	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		return c->gone ? EIO : EOPNOTSUPP;
	if (header->out_words)
		out = memset(*(void **)in, 0, 4 * header->out_words);
	if (c->destroy_fails)
		return EIO;
	switch (header->command) {
	case IB_USER_VERBS_CMD_DEALLOC_PD: return destroy(find(c, *(uint32_t *)in, PD));
	case IB_USER_VERBS_CMD_DEREG_MR: return destroy(find(c, *(uint32_t *)in, MR));
	case IB_USER_VERBS_CMD_DESTROY_AH: return destroy(find(c, *(uint32_t *)in, AH));
	case IB_USER_VERBS_CMD_DESTROY_QP: return destroy(find(c, ((struct ib_uverbs_destroy_qp *)in)->qp_handle, QP));
	case IB_USER_VERBS_CMD_DESTROY_CQ: return destroy_cq(c, in, out);
	}
	if (c->gone)
		return EIO;
	switch (header->command) {
	case IB_USER_VERBS_CMD_GET_CONTEXT: return get_context(c, in, out);
	case IB_USER_VERBS_CMD_QUERY_DEVICE: return query_device(c, out);
	case IB_USER_VERBS_CMD_QUERY_PORT: return query_port(c->device, in, out);
	case IB_USER_VERBS_CMD_ALLOC_PD: return alloc_pd(c, out);
	case IB_USER_VERBS_CMD_REG_MR: return reg_mr(c, in, out);
	case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL: return create_channel(c, out);
	case IB_USER_VERBS_CMD_CREATE_CQ: return create_cq(c, in, out);
	case IB_USER_VERBS_CMD_CREATE_QP: return create_qp(c, in, out);
	case IB_USER_VERBS_CMD_QUERY_QP: return query_qp(find(c, ((struct ib_uverbs_query_qp *)in)->qp_handle, QP), out);
	case IB_USER_VERBS_CMD_MODIFY_QP: return modify_qp(c, in);
	case IB_USER_VERBS_CMD_CREATE_AH: return create_ah(c, in, out);
	}
	return EOPNOTSUPP;
}

/* The C library's functions that we stand in front of. */

#define REAL(name) ({ static __typeof__(&name) real; real ?: (real = dlsym(RTLD_NEXT, #name)); })

struct context *uverbs(int fd) { return fd >= 0 && fd < MAX_FDS ? context_of[fd] : NULL; }

EXPORT int open(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int number, fd = REAL(open)(path, flags, va_arg(rest, int));
	va_end(rest);
	if (fd < 0 || fd >= MAX_FDS || sscanf(path, "/dev/infiniband/uverbs%d", &number) != 1)
		return fd;
	pthread_mutex_lock(&lock);
	struct device *d = open_port(number);
	int error = errno;
	if (d) {
		struct context *c = context_of[fd] = malloc(sizeof *c);
		*c = (struct context){ .next = contexts, .device = d, .events = -1 };
		contexts = c;
	}
	pthread_mutex_unlock(&lock);
	if (d)
		return fd;
	close(fd);
	errno = error;
	return -1;
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	if (!uverbs(fd))
		return REAL(write)(fd, data, size);
	pthread_mutex_lock(&lock);
	int error = command(uverbs(fd), data);
	pthread_mutex_unlock(&lock);
	errno = error ?: errno;
	return error ? -1 : (ssize_t)size;
}

/* The doorbell pages are plain memory that nobody reads. */
EXPORT void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (uverbs(fd))
		flags = MAP_PRIVATE | MAP_ANONYMOUS, fd = -1, offset = 0;
	return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static void close_context(struct context *c)
{
	struct context **link = &contexts;
	disassociate(c, false);
	for (int handle = 0; handle < MAX_HANDLES; handle++)
		if (objects[handle] && objects[handle]->context == c)
			destroy(objects[handle]);
	while (*link != c)
		link = &(*link)->next;
	*link = c->next;
	free(c);
}

EXPORT int close(int fd)
{
	if (uverbs(fd) || (fd >= 0 && fd < MAX_FDS && channels[fd].context)) {
		pthread_mutex_lock(&lock);
		if (uverbs(fd))
			close_context(uverbs(fd));
		else if (channels[fd].context)
			end_queue(&channels[fd].events);
		context_of[fd] = channels[fd].context = NULL;
		pthread_mutex_unlock(&lock);
	}
	return REAL(close)(fd);
}

/* Only the provider is told the modelled page size. It aligns and sizes its rings by it. */
EXPORT long sysconf(int name)
{
	Dl_info caller;
	if (name == _SC_PAGESIZE && dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libmlx5"))
		return page_size();
	return REAL(sysconf)(name);
}
