"""What Stripe's own library does, for comparison.

Usage: stripe_sdk.py sign SECRET AGE_SECONDS PAYLOAD, or stripe_sdk.py checkout BASE_URL KEY BACK_URL METADATA
"""

import json
import sys
import time

import stripe

match sys.argv[1:]:
    case ["sign", secret, age, payload]:
        print(stripe.WebhookSignature.generate_signature_header(payload, secret, int(time.time()) - int(age)))
    case ["checkout", base, key, back, metadata]:
        price = {"currency": "usd", "unit_amount": 2550, "product_data": {"name": "Arena credit"}}
        stripe.StripeClient(key, base_addresses={"api": base}).v1.checkout.sessions.create(
            {
                "mode": "payment",
                "success_url": f"{back}?paid=1",
                "cancel_url": back,
                "line_items": [{"quantity": 1, "price_data": price}],
                "metadata": json.loads(metadata),
                "payment_intent_data": {"metadata": json.loads(metadata)},
            }
        )
