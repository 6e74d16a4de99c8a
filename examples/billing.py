#!/usr/bin/env python3
"""A small script to try profctl on; docs/guide.md profiles it. It prices a month's orders, and
archives the invoices. One line takes most of the time, and does not look it."""

import json
import zlib
from dataclasses import dataclass

ORDERS = 40000
CUSTOMERS = 6000
MEMBER_DISCOUNT = 0.1
TAX = 0.2

# A list, so `in` compares with each member in turn. A set would take one step.
MEMBERS = [f"customer-{number}" for number in range(0, CUSTOMERS, 3)]


@dataclass
class Order:
    customer: str
    cents: list[int]

    def price(self) -> int:
        total: float = sum(self.cents)
        if self.customer in MEMBERS:
            total *= 1 - MEMBER_DISCOUNT
        return round(total * (1 + TAX))


def load_orders() -> list[Order]:
    return [Order(f"customer-{number % CUSTOMERS}", [number % 997, number % 89, 250])
            for number in range(ORDERS)]


def make_invoices(orders: list[Order]) -> list[dict[str, object]]:
    invoices: list[dict[str, object]] = []
    for order in orders:
        invoices.append({"to": order.customer, "items": order.cents, "due": order.price()})
    return invoices


def archive(invoices: list[dict[str, object]]) -> bytes:
    return zlib.compress(json.dumps(invoices).encode(), level=9)


def main() -> None:
    invoices = make_invoices(load_orders())
    print(f"{len(invoices)} invoices, archived in {len(archive(invoices))} bytes")


if __name__ == "__main__":
    main()
