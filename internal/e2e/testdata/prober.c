// The least that can send one healthy ud round: the yardstick of make bench.
//
//   prober RAILS NODE                     answers, after printing its queue pairs
//   prober RAILS NODE PEER ROUNDS QPN...  probes, and prints the median round in ms
//
// Rail r of node n is rxe<r> with the address 10.(100+r).n.2 at GID index 1.
#include <infiniband/verbs.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_RAILS = 8, DEPTH = 64, GRH = 40, SMALL = 56, LARGE = 4096, QKEY = 1 };

struct probe { uint32_t qpn; uint8_t node, rail; };

static struct rail {
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq, *sent;
	struct ibv_qp *qp;
	struct ibv_ah *to[MAX_RAILS];
	char slot[DEPTH + 1][GRH + LARGE]; // the last is for sending
} rail[MAX_RAILS];
static struct pollfd waiting[MAX_RAILS];
static int rails, node;

#define MUST(condition) if (!(condition)) { perror(#condition); exit(1); }

static void receive(struct rail *r, int slot) {
	struct ibv_sge sge = {(uintptr_t)r->slot[slot], GRH + LARGE, r->mr->lkey};
	struct ibv_recv_wr wr = {.wr_id = slot, .sg_list = &sge, .num_sge = 1}, *bad;
	MUST(!ibv_post_recv(r->qp, &wr, &bad));
}

static void set_up(struct ibv_device *device, int number) {
	struct rail *r = &rail[number];
	struct ibv_context *context = ibv_open_device(device);
	MUST(context && (r->pd = ibv_alloc_pd(context)) && (r->channel = ibv_create_comp_channel(context)));
	MUST(r->mr = ibv_reg_mr(r->pd, r->slot, sizeof r->slot, IBV_ACCESS_LOCAL_WRITE));
	MUST((r->cq = ibv_create_cq(context, DEPTH, NULL, r->channel, 0)) && (r->sent = ibv_create_cq(context, DEPTH, NULL, NULL, 0)));
	struct ibv_qp_init_attr init = {.send_cq = r->sent, .recv_cq = r->cq, .cap = {DEPTH, DEPTH, 1, 1}, .qp_type = IBV_QPT_UD, .sq_sig_all = 1};
	MUST(r->qp = ibv_create_qp(r->pd, &init));
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY};
	MUST(!ibv_modify_qp(r->qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_modify_qp(r->qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_modify_qp(r->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN) && !ibv_req_notify_cq(r->cq, 0));
	for (int slot = 0; slot < DEPTH; slot++) receive(r, slot);
	waiting[number] = (struct pollfd){r->channel->fd, POLLIN, 0};
	struct probe own = {r->qp->qp_num, node, number};
	memcpy(r->slot[DEPTH], &own, sizeof own);
}

static void send_to(struct rail *r, struct probe to, int size) {
	if (!r->to[to.rail]) {
		struct ibv_ah_attr attr = {.is_global = 1, .port_num = 1, .grh = {.sgid_index = 1, .hop_limit = 64}};
		memcpy(&attr.grh.dgid.raw[10], (uint8_t[]){0xff, 0xff, 10, 100 + to.rail, to.node, 2}, 6);
		MUST(r->to[to.rail] = ibv_create_ah(r->pd, &attr));
	}
	struct ibv_wc done[DEPTH];
	ibv_poll_cq(r->sent, DEPTH, done);
	struct ibv_sge sge = {(uintptr_t)r->slot[DEPTH], size, r->mr->lkey};
	struct ibv_send_wr wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND, .wr.ud = {r->to[to.rail], to.qpn, QKEY}}, *bad;
	MUST(!ibv_post_send(r->qp, &wr, &bad));
}

// collect waits for messages, and returns how many came.
static int collect(int answer) {
	int count = 0;
	MUST(poll(waiting, rails, answer ? -1 : 10000) > 0);
	for (struct rail *r = rail; r < rail + rails; r++) {
		struct ibv_cq *cq;
		struct ibv_wc done[DEPTH];
		void *unused;
		if (!waiting[r - rail].revents) continue;
		MUST(!ibv_get_cq_event(r->channel, &cq, &unused) && !ibv_req_notify_cq(cq, 0));
		ibv_ack_cq_events(cq, 1);
		for (int i = 0, n = ibv_poll_cq(cq, DEPTH, done); i < n; i++, count++) {
			struct probe from;
			memcpy(&from, r->slot[done[i].wr_id] + GRH, sizeof from);
			if (answer) send_to(r, from, done[i].byte_len - GRH);
			receive(r, done[i].wr_id);
		}
	}
	return count;
}

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static int ascending(const void *a, const void *b) { return *(double *)a < *(double *)b ? -1 : 1; }

int main(int argc, char **argv) {
	MUST(argc >= 3 && (rails = atoi(argv[1])) <= MAX_RAILS && (argc == 3 || argc == 5 + rails));
	node = atoi(argv[2]);
	for (struct ibv_device **d = ibv_get_device_list(NULL); d && *d; d++) {
		int number;
		if (sscanf(ibv_get_device_name(*d), "rxe%d", &number) == 1 && number < rails) set_up(*d, number);
	}
	if (argc == 3) {
		for (int i = 0; i < rails; i++) printf("%u ", rail[i].qp->qp_num);
		fclose(stdout);
		for (;;) collect(1);
	}
	int rounds = atoi(argv[4]);
	double took[rounds];
	for (int round = 0; round < rounds; round++) {
		nanosleep(&(struct timespec){.tv_nsec = 300e6}, NULL);
		double began = now();
		for (int src = 0; src < rails; src++) {
			for (int dst = 0; dst < rails; dst++) {
				struct probe to = {atoi(argv[5 + dst]), atoi(argv[3]), dst};
				send_to(&rail[src], to, SMALL);
				if (dst == (src + round) % rails) send_to(&rail[src], to, LARGE);
			}
		}
		for (int left = rails * (rails + 1); left > 0;) left -= collect(0);
		took[round] = now() - began;
	}
	qsort(took, rounds, sizeof *took, ascending);
	printf("%.1f\n", took[rounds / 2]);
}
