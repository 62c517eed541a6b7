// SPDX-License-Identifier: GPL-2.0-or-later
/* An adapter on each of QEMU's NVMe functions, which has SR-IOV. The controller itself is never touched. */
#include <linux/module.h>
#include <net/devlink.h>
#include "softhca.h"

static char *stored_firmware;
module_param(stored_firmware, charp, 0644);
MODULE_PARM_DESC(stored_firmware, "The version that devlink reports on the flash, if it is not the running one");

static int describe(struct devlink *devlink, struct devlink_info_req *request, struct netlink_ext_ack *error)
{
	return devlink_info_version_running_put(request, "fw.version", softhca_firmware) ?:
	       devlink_info_version_stored_put(request, "fw.version", stored_firmware ?: softhca_firmware);
}
static const struct devlink_ops devlink_ops = { .info_get = describe };

static struct function *function_of(struct ib_device *d, int number)
{
	return number >= 0 && number < pci_num_vf(to_pci_dev(d->dev.parent)) ? &HCA(d)->functions[number] : NULL;
}

static int set_guid(struct ib_device *d, int number, u32 port, u64 guid, int type)
{
	struct function *f = function_of(d, number);

	if (!f)
		return -EINVAL;
	*(type == IFLA_VF_IB_NODE_GUID ? &f->node_guid : &f->port_guid) = guid;
	return 0;
}

static int get_guid(struct ib_device *d, int number, u32 port, struct ifla_vf_guid *node, struct ifla_vf_guid *ports)
{
	struct function *f = function_of(d, number);

	if (!f)
		return -EINVAL;
	node->guid = f->node_guid;
	ports->guid = f->port_guid;
	return 0;
}

static int set_link_state(struct ib_device *d, int number, u32 port, int state)
{
	struct function *f = function_of(d, number);

	if (!f)
		return -EINVAL;
	f->link_state = state;
	return 0;
}

static int get_config(struct ib_device *d, int number, u32 port, struct ifla_vf_info *info)
{
	struct function *f = function_of(d, number);

	if (!f)
		return -EINVAL;
	info->linkstate = f->link_state;
	return 0;
}

const struct ib_device_ops softhca_function_ops = {
	.set_vf_guid = set_guid, .get_vf_guid = get_guid, .set_vf_link_state = set_link_state, .get_vf_config = get_config,
};

/* As with mlx5, new functions have GUIDs of zero and a link that is held down. */
static int configure(struct pci_dev *pci, int count)
{
	struct hca *h = pci_get_drvdata(pci);

	if (!count) {
		pci_disable_sriov(pci);
		return 0;
	}
	if (count > MAX_FUNCTIONS)
		return -ERANGE;
	for (int number = 0; number < count; number++)
		h->functions[number] = (struct function){ .link_state = IFLA_VF_LINK_STATE_DISABLE };
	return pci_enable_sriov(pci, count) ?: count;
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	unsigned int index = 0;
	struct hca *h;

	if (pci->is_virtfn) {
		h = softhca_add_function(&pci->dev, pci_get_drvdata(pci_physfn(pci)), pci_iov_vf_id(pci));
	} else {
		while (index < MAX_ADAPTERS && softhca_adapters[index])
			index++;
		h = index < MAX_ADAPTERS ? softhca_add(&pci->dev, index) : ERR_PTR(-ENOSPC);
	}
	if (IS_ERR(h))
		return PTR_ERR(h);
	pci_set_drvdata(pci, h);
	h->devlink = devlink_alloc(&devlink_ops, 0, &pci->dev);
	if (h->devlink)
		devlink_register(h->devlink);
	return 0;
}

static void remove(struct pci_dev *pci)
{
	struct hca *h = pci_get_drvdata(pci);

	pci_disable_sriov(pci);
	if (h->devlink) {
		devlink_unregister(h->devlink);
		devlink_free(h->devlink);
	}
	softhca_remove(h);
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_REDHAT, 0x0010) }, {} };

struct pci_driver softhca_pci = {
	.name = "softhca", .id_table = ids, .probe = probe, .remove = remove, .sriov_configure = configure,
};
