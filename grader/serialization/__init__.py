"""The codecs for arguments, keys and replies, and the framing of messages on a pipe."""
