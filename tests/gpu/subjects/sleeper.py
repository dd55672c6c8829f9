"""An ordinary training loop that falls asleep after a few steps."""

import time

import torch


def wait_for_data():
    print("ready")
    time.sleep(3600)  # asleep


def main():
    model = torch.nn.Linear(256, 256).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(5):
        model(torch.randn(64, 256, device="cuda")).square().mean().backward()
        optimizer.step()
    wait_for_data()


main()
