"""Small tools that every layer uses: errors, time, and the priority of polls over pages."""
