// SPDX-License-Identifier: GPL-2.0-only
/* /dev/zfsim: the mailbox between the driver and the process that plays its firmware. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/poll.h>

#include "zfsim.h"

enum mailbox_state { IDLE, POSTED, TAKEN, ANSWERED };

static unsigned int timeout_ms = 3000;
module_param(timeout_ms, uint, 0644);
MODULE_PARM_DESC(timeout_ms, "How long to wait for the firmware");

static DEFINE_MUTEX(transfer_lock);	/* one transfer at a time, as on one I2C bus */
static DEFINE_MUTEX(create_lock);
static DEFINE_SPINLOCK(mailbox_lock);	/* guards the rest */
static DECLARE_WAIT_QUEUE_HEAD(mailbox_wait);
static struct zfsim_transfer mailbox;
static enum mailbox_state state;
static bool opened, serving;
static u32 last_tag;

/* Callers hold rtnl, so this must end even if the firmware is stopped or killed. */
int zfsim_firmware_transfer(struct zfsim_transfer *transfer)
{
	int ret;

	mutex_lock(&transfer_lock);
	spin_lock(&mailbox_lock);
	mailbox = *transfer;
	mailbox.tag = ++last_tag;
	state = POSTED;
	spin_unlock(&mailbox_lock);

	wake_up_all(&mailbox_wait);
	wait_event_timeout(mailbox_wait, READ_ONCE(state) == ANSWERED || !READ_ONCE(serving),
			   msecs_to_jiffies(READ_ONCE(timeout_ms)));

	spin_lock(&mailbox_lock);
	if (state == ANSWERED) {
		memcpy(transfer->data, mailbox.data, sizeof(mailbox.data));
		ret = clamp_t(int, mailbox.result, -MAX_ERRNO, transfer->length);
	} else {
		ret = serving ? -ETIMEDOUT : -EIO;
	}
	state = IDLE;
	spin_unlock(&mailbox_lock);
	mutex_unlock(&transfer_lock);
	return ret;
}

static ssize_t zfsim_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct zfsim_transfer request;
	bool posted;

	if (size != sizeof(request))
		return -EINVAL;

	spin_lock(&mailbox_lock);
	posted = state == POSTED;
	if (posted)
		state = TAKEN;
	request = mailbox;
	spin_unlock(&mailbox_lock);

	if (!posted)
		return -EAGAIN;
	return copy_to_user(buffer, &request, size) ? -EFAULT : size;
}

static ssize_t zfsim_write(struct file *file, const char __user *buffer, size_t size,
			   loff_t *position)
{
	struct zfsim_transfer answer;
	bool awaited;

	if (size != sizeof(answer))
		return -EINVAL;
	if (copy_from_user(&answer, buffer, size))
		return -EFAULT;

	spin_lock(&mailbox_lock);
	awaited = state == TAKEN && answer.tag == mailbox.tag;
	if (awaited) {
		mailbox = answer;
		state = ANSWERED;
	}
	spin_unlock(&mailbox_lock);

	wake_up_all(&mailbox_wait);
	return awaited ? size : -ESTALE;
}

static __poll_t zfsim_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &mailbox_wait, table);
	return READ_ONCE(state) == POSTED ? EPOLLIN : 0;
}

static long zfsim_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *user = (void __user *)address;
	union {
		struct zfsim_cable cable;
		struct zfsim_wire wire;
		struct zfsim_counters counters;
	} arg;
	int err;

	if (_IOC_SIZE(command) > sizeof(arg))
		return -ENOTTY;
	if (copy_from_user(&arg, user, _IOC_SIZE(command)))
		return -EFAULT;

	switch (command) {
	case ZFSIM_CREATE:
		mutex_lock(&create_lock);
		err = zfsim_cable_create(&arg.cable);
		mutex_unlock(&create_lock);
		return err;
	case ZFSIM_SERVE:
		WRITE_ONCE(serving, true);
		return 0;
	case ZFSIM_WIRE:
		err = zfsim_cable_set_wire(&arg.wire);
		break;
	case ZFSIM_COUNTERS:
		err = zfsim_cage_set_counters(&arg.counters);
		break;
	default:
		return -ENOTTY;
	}
	if (!err && copy_to_user(user, &arg, _IOC_SIZE(command)))
		err = -EFAULT;
	return err;
}

static int zfsim_device_open(struct inode *inode, struct file *file)
{
	bool taken;

	spin_lock(&mailbox_lock);
	taken = opened;
	opened = true;
	spin_unlock(&mailbox_lock);
	return taken ? -EBUSY : 0;
}

static int zfsim_device_release(struct inode *inode, struct file *file)
{
	spin_lock(&mailbox_lock);
	opened = false;
	WRITE_ONCE(serving, false);
	spin_unlock(&mailbox_lock);
	wake_up_all(&mailbox_wait);
	return 0;
}

static const struct file_operations zfsim_fops = {
	.owner = THIS_MODULE,
	.open = zfsim_device_open,
	.release = zfsim_device_release,
	.read = zfsim_read,
	.write = zfsim_write,
	.poll = zfsim_poll,
	.unlocked_ioctl = zfsim_ioctl,
};

static struct miscdevice zfsim_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "zfsim",
	.fops = &zfsim_fops,
	.mode = 0600,
};

/* devlink wants each of its devices bound to a driver. */
static struct platform_driver zfsim_driver = {
	.driver = { .name = "zfsim", .suppress_bind_attrs = true },
};

static int __init zfsim_init(void)
{
	int err = platform_driver_register(&zfsim_driver);

	if (err)
		return err;
	err = misc_register(&zfsim_device);
	if (err)
		platform_driver_unregister(&zfsim_driver);
	return err;
}

static void __exit zfsim_exit(void)
{
	misc_deregister(&zfsim_device);
	zfsim_cables_destroy();
	platform_driver_unregister(&zfsim_driver);
}

module_init(zfsim_init);
module_exit(zfsim_exit);

MODULE_DESCRIPTION("Emulated 800G NIC whose firmware is a process");
MODULE_LICENSE("GPL");
