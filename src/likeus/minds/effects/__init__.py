"""How a pilot's conditions, traits and seen values shift stand-ins."""
