# A later tuning with `override` wins where the two meet. The earlier one keeps the rest.
hosts: {web: {}}
