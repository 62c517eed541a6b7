// SPDX-License-Identifier: GPL-2.0-or-later
/* The cables: Ethernet frames on an interface that leads to the lab's switches and nowhere else. */
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/reboot.h>
#include "softhca.h"

#define ETHERTYPE ETH_P_802_EX1
#define MAX_QUEUED 2048

static char *wire = "wire0";
module_param(wire, charp, 0444);
MODULE_PARM_DESC(wire, "The Ethernet interface that carries the cables. It needs an MTU of 4200, and may appear later");

static bool started;
static struct sk_buff_head outgoing = { .next = (void *)&outgoing, .prev = (void *)&outgoing,
					.lock = __SPIN_LOCK_UNLOCKED(outgoing.lock) };

/* Clients post with interrupts off, where the network stack may not be entered. */
static void send_queued(struct tasklet_struct *unused)
{
	struct sk_buff *skb;

	rcu_read_lock();
	while ((skb = skb_dequeue(&outgoing))) {
		skb->dev = dev_get_by_name_rcu(&init_net, wire);
		if (skb->dev && netif_running(skb->dev))
			dev_queue_xmit(skb);
		else
			kfree_skb(skb);
	}
	rcu_read_unlock();
}
static DECLARE_TASKLET(sender, send_queued);

void softhca_wire_send(struct hca *h, const struct frame *frame, const void *data)
{
	u16 length = be16_to_cpu(frame->length);
	struct sk_buff *skb = NULL;
	struct ethhdr *ethernet;
	struct frame *copy;

	if (h->index != NO_CABLE && skb_queue_len(&outgoing) < MAX_QUEUED)
		skb = alloc_skb(NET_SKB_PAD + ETH_HLEN + sizeof(*frame) + length, GFP_ATOMIC);
	if (!skb) {
		h->counters[XMIT_DISCARDS]++;
		return;
	}
	skb_reserve(skb, NET_SKB_PAD);
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);
	ethernet = skb_put_zero(skb, ETH_HLEN);
	eth_broadcast_addr(ethernet->h_dest);
	skb->protocol = ethernet->h_proto = htons(ETHERTYPE);
	copy = skb_put_data(skb, frame, sizeof(*frame));
	copy->adapter = h->index;
	if (length)
		skb_put_data(skb, data, length);
	if (frame->kind == FRAME_PACKET) {
		h->counters[XMIT_PACKETS]++;
		h->counters[XMIT_DATA] += DIV_ROUND_UP(length, 4);
	}
	skb_queue_tail(&outgoing, skb);
	tasklet_schedule(&sender);
}

void softhca_wire_signal(struct hca *h, enum frame_kind kind)
{
	struct frame frame = { .kind = kind, .source_qp = cpu_to_be32(h->greeting) };

	softhca_wire_send(h, &frame, NULL);
}

static void accept(const struct frame *frame, const u8 *data)
{
	struct hca *h = frame->adapter < MAX_ADAPTERS ? softhca_adapters[frame->adapter] : NULL;
	u16 length = be16_to_cpu(frame->length);

	if (!h || physical_state(h) == IB_PORT_PHYS_STATE_DISABLED)
		return;
	/* QEMU keeps frames across a reboot: the answer to the last boot's farewell must not end this one's greeting. */
	if (frame->kind == FRAME_LINK && length == 2 && be32_to_cpu(frame->dest_qp) == h->greeting) {
		h->answered = true;
		softhca_link_changed(h, data[0], data[1]);
	} else if (frame->kind == FRAME_PACKET) {
		h->counters[RCV_PACKETS]++;
		h->counters[RCV_DATA] += DIV_ROUND_UP(length, 4);
		softhca_receive(h, frame, data);
	}
}

static int arrive(struct sk_buff *skb, struct net_device *dev, struct packet_type *type, struct net_device *original)
{
	const struct frame *frame;
	unsigned long flags;

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	if (strcmp(dev->name, wire) || skb->len < sizeof(*frame) || skb_linearize(skb))
		goto done;
	frame = (const void *)skb->data;
	if (be16_to_cpu(frame->length) > min_t(u32, skb->len - sizeof(*frame), WIRE_MTU))
		goto done;
	spin_lock_irqsave(&softhca_lock, flags);
	accept(frame, skb->data + sizeof(*frame));
	spin_unlock_irqrestore(&softhca_lock, flags);
done:
	consume_skb(skb);
	return NET_RX_SUCCESS;
}
static struct packet_type receiver = { .type = htons(ETHERTYPE), .func = arrive };

/* Each second, say again what has had no answer: a trap, or the greeting, as the interface comes up late in a boot. */
static void repeat(struct work_struct *work)
{
	spin_lock_irq(&softhca_lock);
	for (int n = 0; n < MAX_ADAPTERS; n++) {
		struct hca *h = softhca_adapters[n];

		if (!h)
			continue;
		if (!h->answered && physical_state(h) != IB_PORT_PHYS_STATE_DISABLED)
			softhca_wire_signal(h, FRAME_HELLO);
		softhca_send_trap(h);
	}
	spin_unlock_irq(&softhca_lock);
	schedule_delayed_work(to_delayed_work(work), HZ);
}
static DECLARE_DELAYED_WORK(repeater, repeat);

static int going_down(struct notifier_block *block, unsigned long action, void *unused)
{
	spin_lock_irq(&softhca_lock);
	for (int n = 0; n < MAX_ADAPTERS; n++)
		if (softhca_adapters[n])
			softhca_wire_signal(softhca_adapters[n], FRAME_BYE);
	spin_unlock_irq(&softhca_lock);
	tasklet_kill(&sender); /* Waits for it to have run. */
	return NOTIFY_DONE;
}
static struct notifier_block on_reboot = { .notifier_call = going_down };

void softhca_wire_start(void)
{
	started = true;
	dev_add_pack(&receiver);
	register_reboot_notifier(&on_reboot);
	schedule_delayed_work(&repeater, 0);
}

void softhca_wire_stop(void)
{
	if (started) {
		cancel_delayed_work_sync(&repeater);
		unregister_reboot_notifier(&on_reboot);
		dev_remove_pack(&receiver);
	}
	tasklet_kill(&sender);
	skb_queue_purge(&outgoing);
}
