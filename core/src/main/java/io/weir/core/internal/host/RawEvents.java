package io.weir.core.internal.host;

import io.weir.core.internal.queue.Mailbox;

/** The stream of raw records that only a Java agent has. */
public interface RawEvents {
  /** Returns a mailbox for the calling thread that receives every record from now on. */
  Mailbox openMailbox();

  /** Sends the mailboxes all that was recorded, unless the last snapshot has been taken. */
  void drainNow();

  void closeMailbox(Mailbox mailbox);
}
