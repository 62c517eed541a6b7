obj-m := softhca.o
softhca-y := device.o pci.o verbs.o transport.o wire.o agents.o counters.o
