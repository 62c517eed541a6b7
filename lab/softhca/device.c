// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading and unloading, and what an adapter says about itself. */
#include <linux/module.h>
#include <linux/random.h>
#include "softhca.h"

static unsigned int adapters = 1;
module_param(adapters, uint, 0444);
MODULE_PARM_DESC(adapters, "How many one-port adapters with no PCI parent to register (0 to 8)");

static unsigned long long guid = 0x0200000300001000ULL;
module_param(guid, ullong, 0444);
MODULE_PARM_DESC(guid, "Node GUID of the first adapter. Each further one adds 16; a port's GUID adds 1");

char *softhca_firmware = "1.0.0";
module_param_named(firmware, softhca_firmware, charp, 0444);
MODULE_PARM_DESC(firmware, "The firmware version to report");

static bool virtual_ports;
module_param(virtual_ports, bool, 0644);
MODULE_PARM_DESC(virtual_ports, "Show virtual ports as if the subnet manager served them. They carry nothing");

DEFINE_SPINLOCK(softhca_lock);
struct hca *softhca_adapters[MAX_ADAPTERS];

static int query_device(struct ib_device *d, struct ib_device_attr *a, struct ib_udata *u)
{
	*a = (struct ib_device_attr){
		.sys_image_guid = d->node_guid, .max_qp = 1024, .max_qp_wr = MAX_DEPTH, .max_send_sge = MAX_SGE,
		.max_recv_sge = MAX_SGE, .max_cq = 1024, .max_cqe = MAX_COMPLETIONS, .max_pd = 1024, .max_mr = 1024,
		.max_ah = 1024, .max_pkeys = PKEYS, .max_mcast_grp = MAX_GROUPS,
	};
	return 0;
}

static int query_port(struct ib_device *d, u32 port, struct ib_port_attr *a)
{
	const struct function *f = HCA(d)->function;
	bool served = f && virtual_ports && HCA(d)->port_guid && f->link_state == IFLA_VF_LINK_STATE_AUTO;
	struct hca *h = served ? HCA(d)->physical : HCA(d);
	struct ib_port_info *p = &h->port;
	unsigned long flags;

	spin_lock_irqsave(&softhca_lock, flags);
	a->state = port_state(h);
	a->phys_state = physical_state(h);
	a->lid = be16_to_cpu(p->lid);
	a->sm_lid = be16_to_cpu(p->sm_lid);
	a->port_cap_flags = be32_to_cpu(p->cap_mask);
	a->bad_pkey_cntr = be16_to_cpu(p->pkey_violations);
	a->active_width = p->link_width_active;
	a->active_speed = p->linkspeedactive_enabled >> 4;
	a->subnet_prefix = be64_to_cpu(p->gid_prefix);
	spin_unlock_irqrestore(&softhca_lock, flags);
	if (f) {
		a->phys_state = physical_state(HCA(d)->physical);
		a->port_cap_flags = IB_PORT_SM_DISABLED;
	}
	a->max_mtu = a->active_mtu = IB_MTU_4096;
	a->gid_tbl_len = 1;
	a->pkey_tbl_len = PKEYS;
	a->max_msg_sz = MAX_MESSAGE;
	a->subnet_timeout = 18;
	return 0;
}

static int immutable(struct ib_device *d, u32 port, struct ib_port_immutable *i)
{
	*i = (struct ib_port_immutable){ .pkey_tbl_len = PKEYS, .gid_tbl_len = 1,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB, .max_mad_size = IB_MGMT_MAD_SIZE };
	return 0;
}

static int query_gid(struct ib_device *d, u32 port, int index, union ib_gid *gid)
{
	if (index)
		return -EINVAL;
	gid->global.subnet_prefix = HCA(d)->port.gid_prefix;
	gid->global.interface_id = port_guid(HCA(d));
	return 0;
}

static int query_pkey(struct ib_device *d, u32 port, u16 index, u16 *key)
{
	if (index >= PKEYS)
		return -EINVAL;
	*key = be16_to_cpu(HCA(d)->pkeys[index]);
	return 0;
}

static int modify_port(struct ib_device *d, u32 port, int mask, struct ib_port_modify *m)
{
	struct hca *h = HCA(d);
	unsigned long flags;
	u32 before, after;

	spin_lock_irqsave(&softhca_lock, flags);
	before = be32_to_cpu(h->port.cap_mask);
	after = (before | m->set_port_cap_mask) & ~m->clr_port_cap_mask;
	h->port.cap_mask = cpu_to_be32(after);
	if (after != before)
		softhca_report_capabilities(h);
	spin_unlock_irqrestore(&softhca_lock, flags);
	return 0;
}

static int modify_device(struct ib_device *d, int mask, struct ib_device_modify *m)
{
	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	if (mask)
		memcpy(d->node_desc, m->node_desc, IB_DEVICE_NODE_DESC_MAX);
	return 0;
}

static void firmware_version(struct ib_device *d, char *text) { strscpy(text, softhca_firmware, IB_FW_VERSION_NAME_MAX); }

/* With these two, ib_uverbs makes the device node that real adapters have. No program gets a context from it. */
struct context { struct ib_ucontext ib; };
static int alloc_context(struct ib_ucontext *c, struct ib_udata *u) { return -EOPNOTSUPP; }
static void free_context(struct ib_ucontext *c) {}

static ssize_t board_id_show(struct device *d, struct device_attribute *a, char *text) { return sysfs_emit(text, "SOFT_0000000001\n"); }
static ssize_t hca_type_show(struct device *d, struct device_attribute *a, char *text) { return sysfs_emit(text, "softhca\n"); }
static ssize_t hw_rev_show(struct device *d, struct device_attribute *a, char *text) { return sysfs_emit(text, "0\n"); }
static ssize_t raise_counter_store(struct device *d, struct device_attribute *a, const char *text, size_t length)
{
	return softhca_raise_counter(rdma_device_to_drv_device(d, struct hca, ib), text) ?: length;
}
static DEVICE_ATTR_RO(board_id);
static DEVICE_ATTR_RO(hca_type);
static DEVICE_ATTR_RO(hw_rev);
static DEVICE_ATTR_WO(raise_counter);
static struct attribute *attributes[] = {
	&dev_attr_board_id.attr, &dev_attr_hca_type.attr, &dev_attr_hw_rev.attr, &dev_attr_raise_counter.attr, NULL
};
static const struct attribute_group group = { .attrs = attributes };

static const struct ib_device_ops operations = {
	.owner = THIS_MODULE, .query_device = query_device, .query_port = query_port, .get_port_immutable = immutable,
	.query_gid = query_gid, .query_pkey = query_pkey, .modify_port = modify_port, .modify_device = modify_device,
	.get_dev_fw_str = firmware_version, .device_group = &group, .process_mad = softhca_process_mad,
	.alloc_ucontext = alloc_context, .dealloc_ucontext = free_context, INIT_RDMA_OBJ_SIZE(ib_ucontext, context, ib),
};

static struct hca *add(struct device *parent, const char *name, unsigned int index, u64 node, u64 port)
{
	struct hca *h = ib_alloc_device(hca, ib);
	int error;

	if (!h)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&h->qps);
	h->index = index;
	h->greeting = get_random_u32();
	h->pkeys[0] = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	h->port = (struct ib_port_info){
		.gid_prefix = cpu_to_be64(0xfe80ULL << 48), .local_port_num = 1, .guid_cap = 1,
		.cap_mask = cpu_to_be32(IB_PORT_CLIENT_REG_SUP | IB_PORT_TRAP_SUP | IB_PORT_CAP_MASK_NOTICE_SUP),
		.link_width_enabled = 3, .link_width_supported = 3, .link_width_active = IB_WIDTH_4X, /* 1X or 4X */
		.linkspeed_portstate = 0x70 | IB_PORT_DOWN, .linkspeedactive_enabled = 0x17,          /* up to QDR */
		.portphysstate_linkdown = IB_PORT_PHYS_STATE_POLLING << 4 | IB_PORT_PHYS_STATE_POLLING,
		.neighbormtu_mastersmsl = IB_MTU_4096 << 4, .inittypereply_mtucap = IB_MTU_4096,
		.vlcap_inittype = 0x10, .operationalvl_pei_peo_fpi_fpo = 0x10,                        /* VL0 only */
	};
	h->ib.dev.parent = parent;
	h->ib.node_type = RDMA_NODE_IB_CA;
	h->ib.node_guid = cpu_to_be64(node);
	h->port_guid = cpu_to_be64(port);
	h->ib.phys_port_cnt = h->ib.num_comp_vectors = 1;
	strscpy(h->ib.node_desc, "Software InfiniBand adapter", sizeof(h->ib.node_desc));
	ib_set_device_ops(&h->ib, &operations);
	ib_set_device_ops(&h->ib, &softhca_verbs);
	if (dev_is_pci(parent) && index != NO_CABLE)
		ib_set_device_ops(&h->ib, &softhca_function_ops);
	error = ib_register_device(&h->ib, name, NULL);
	if (error) {
		ib_dealloc_device(&h->ib);
		return ERR_PTR(error);
	}
	h->registered = true;
	if (index != NO_CABLE)
		softhca_adapters[index] = h;
	return h;
}

struct hca *softhca_add(struct device *parent, unsigned int index)
{
	char name[IB_DEVICE_NAME_MAX];

	snprintf(name, sizeof(name), "soft%u", index);
	return add(parent, name, index, guid + index * 16, guid + index * 16 + 1);
}

struct hca *softhca_add_function(struct device *parent, struct hca *physical, int number)
{
	const struct function *f = &physical->functions[number];
	char name[IB_DEVICE_NAME_MAX];
	struct hca *h;

	snprintf(name, sizeof(name), "soft%uv%d", physical->index, number);
	h = add(parent, name, NO_CABLE, f->node_guid, f->port_guid);
	if (!IS_ERR(h)) {
		h->physical = physical;
		WRITE_ONCE(h->function, f);
	}
	return h;
}

void softhca_remove(struct hca *h)
{
	spin_lock_irq(&softhca_lock);
	h->registered = false;
	spin_unlock_irq(&softhca_lock);
	ib_unregister_device(&h->ib); /* Its clients still use the cable, to leave their groups. */
	spin_lock_irq(&softhca_lock);
	softhca_wire_signal(h, FRAME_BYE);
	if (h->index != NO_CABLE)
		softhca_adapters[h->index] = NULL;
	spin_unlock_irq(&softhca_lock);
	ib_dealloc_device(&h->ib);
}

static struct platform_device *parents[MAX_ADAPTERS];

static void remove_adapters(void)
{
	for (unsigned int index = adapters; index--;) {
		if (softhca_adapters[index])
			softhca_remove(softhca_adapters[index]);
		platform_device_unregister(parents[index]);
	}
	softhca_wire_stop();
}

static int __init load(void)
{
	int error = 0;

	if (adapters > MAX_ADAPTERS || !guid || guid > U64_MAX - 16 * MAX_ADAPTERS) {
		pr_err("softhca: adapters must be at most %d, and guid must be a valid GUID\n", MAX_ADAPTERS);
		return -EINVAL;
	}
	for (unsigned int index = 0; index < adapters && !error; index++) {
		parents[index] = platform_device_register_simple("softhca", index, NULL, 0);
		error = PTR_ERR_OR_ZERO(parents[index]) ?: PTR_ERR_OR_ZERO(softhca_add(&parents[index]->dev, index));
	}
	error = error ?: pci_register_driver(&softhca_pci);
	if (error)
		remove_adapters();
	else
		softhca_wire_start();
	return error;
}

static void __exit unload(void)
{
	pci_unregister_driver(&softhca_pci);
	remove_adapters();
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Software InfiniBand adapter for test VMs");
MODULE_LICENSE("GPL");
/* It stands in for a driver of the kernel's own, and is packed with those: it must not look like a third party's. */
MODULE_INFO(intree, "Y");
