"""Functions of booked facts and a time."""
