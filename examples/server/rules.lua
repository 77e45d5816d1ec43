-- Every state reads these in place. Edit them, and send the server SIGUSR1.
return {
  prices = { tea = 350, coffee = 420, scone = 280 },
  discount_from = 1000,
  discount_percent = 10,
}
