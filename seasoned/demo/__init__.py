"""The whole loop on a scratch project, with no key and no set-up."""
