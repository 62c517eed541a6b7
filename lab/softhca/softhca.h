/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A software InfiniBand adapter for test VMs. Kernel queue pairs only: enough for ib_umad, opensm and ib_ipoib. */
#ifndef SOFTHCA_H
#define SOFTHCA_H

#include <linux/pci.h>
#include <linux/platform_device.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#define MAX_ADAPTERS 8
#define MAX_FUNCTIONS 8
#define NO_CABLE 0xff
#define MAX_DEPTH 8192
#define MAX_COMPLETIONS 65536
#define MAX_SGE 20
#define MAX_GROUPS 32
#define MAX_MESSAGE 65536
#define PKEYS 32
#define WIRE_MTU 4096
#define PERMISSIVE_LID 0xffff

/* The first sixteen are in the order of PortCounters.CounterSelect. */
enum counter {
	SYMBOL_ERROR, LINK_ERROR_RECOVERY, LINK_DOWNED, RCV_ERRORS, RCV_REMOTE_ERRORS, RCV_RELAY_ERRORS,
	XMIT_DISCARDS, XMIT_CONSTRAINT, RCV_CONSTRAINT, LINK_INTEGRITY, BUFFER_OVERRUN, VL15_DROPPED,
	XMIT_DATA, RCV_DATA, XMIT_PACKETS, RCV_PACKETS, XMIT_WAIT, COUNTERS
};

/* What follows the Ethernet header on the cable. lab/fabric/frames.py is the other end. */
enum frame_kind { FRAME_HELLO = 1, FRAME_BYE, FRAME_LINK, FRAME_PACKET };
enum frame_flag { HAS_GRH = 1, CONNECTED = 2, FIRST = 4, LAST = 8, REFUSED = 16 };
struct frame {
	u8 kind, adapter, flags, reserved;
	__be16 dlid, slid, pkey, length;
	__be32 dest_qp, source_qp;
	u8 sgid[16], dgid[16];
} __packed;

/* What the physical function holds for a virtual one, which reads it when its driver binds. */
struct function {
	u64 node_guid, port_guid;
	u32 link_state;
};

struct hca {
	struct ib_device ib;
	struct function functions[MAX_FUNCTIONS];
	struct hca *physical; /* of a virtual function */
	const struct function *function;
	struct devlink *devlink;
	__be64 port_guid;
	struct ib_port_info port;
	__be16 pkeys[PKEYS];
	u64 counters[COUNTERS];
	struct list_head qps;
	u64 trap;        /* the transaction id of the trap that no manager has acknowledged yet, or 0 */
	u32 greeting;    /* new at each load, and repeated in every link frame that is meant for this one */
	u8 index;        /* its cable, or NO_CABLE for a virtual function */
	bool registered; /* ib_core takes events */
	bool answered;   /* the switch has replied to our greeting */
};

struct cq {
	struct ib_cq ib;
	struct ib_wc *ring;
	u32 head, tail, size;
	bool armed;
	struct tasklet_struct bell;
};

struct receive {
	u64 id;
	int count;
	struct ib_sge sge[MAX_SGE];
};

struct qp {
	struct ib_qp ib;
	struct list_head link;
	struct receive *ring;
	u32 head, tail, size;
	u32 remote_qp, received; /* connected: the peer, and the bytes so far of the message that is arriving */
	u16 remote_lid, pkey_index;
	enum ib_qp_state state;
	bool signal_all, receiving, refused;
	union ib_gid groups[MAX_GROUPS];
};

struct ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

#define HCA(p) container_of(p, struct hca, ib)
#define CQ(p) container_of(p, struct cq, ib)
#define QP(p) container_of(p, struct qp, ib)
#define AH(p) container_of(p, struct ah, ib)

/* One lock guards every adapter, queue and counter. Functions marked "locked" need it held. */
extern spinlock_t softhca_lock;
extern struct hca *softhca_adapters[MAX_ADAPTERS];
extern const struct ib_device_ops softhca_verbs;

static inline u8 port_state(const struct hca *h) { return h->port.linkspeed_portstate & 15; }
static inline u8 physical_state(const struct hca *h) { return h->port.portphysstate_linkdown >> 4; }
static inline __be64 port_guid(const struct hca *h) { return h->port_guid; }
static inline u32 ring_next(u32 index, u32 size) { return index + 1 == size ? 0 : index + 1; }

/* device.c */
extern char *softhca_firmware;
struct hca *softhca_add(struct device *parent, unsigned int index);
struct hca *softhca_add_function(struct device *parent, struct hca *physical, int number);
void softhca_remove(struct hca *h);

/* pci.c */
extern struct pci_driver softhca_pci;
extern const struct ib_device_ops softhca_function_ops;

/* verbs.c, locked */
void softhca_complete(struct ib_cq *cq, const struct ib_wc *wc);
union ib_gid *softhca_group(struct qp *q, const void *gid);

/* transport.c, locked */
enum ib_wc_status softhca_transmit(struct qp *q, const struct ib_send_wr *wr);
void softhca_receive(struct hca *h, const struct frame *frame, const u8 *data);

/* wire.c */
void softhca_wire_start(void);
void softhca_wire_stop(void);
void softhca_wire_send(struct hca *h, const struct frame *frame, const void *data); /* locked */
void softhca_wire_signal(struct hca *h, enum frame_kind kind);                      /* locked */

/* agents.c */
void softhca_link_changed(struct hca *h, u8 width, u8 speed); /* locked */
void softhca_report_capabilities(struct hca *h);              /* locked */
void softhca_send_trap(struct hca *h);                        /* locked */
int softhca_process_mad(struct ib_device *d, int flags, u32 port, const struct ib_wc *wc, const struct ib_grh *grh,
			const struct ib_mad *in, struct ib_mad *out, size_t *size, u16 *pkey_index);

/* counters.c */
bool softhca_performance_agent(struct hca *h, struct ib_mad *mad, bool set); /* locked */
int softhca_raise_counter(struct hca *h, const char *request);

#endif
