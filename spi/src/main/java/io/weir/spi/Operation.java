package io.weir.spi;

import java.util.Locale;

/** A kind of call that an engine makes on its agent. */
public enum Operation {
  /** Shakes hands with a peer, or loads its metadata. */
  CONNECT,
  /** Forgets a peer. */
  DISCONNECT,
  /** Sends a notification that belongs to no transfer. */
  NOTIFY,
  /** Asks for the notifications that have arrived. */
  RECEIVE,
  REGISTER,
  DEREGISTER,
  /** Prepares a list of blocks for later requests. */
  PREPARE,
  /** Makes the handle of a transfer. The peer hears nothing of it. */
  REQUEST,
  /** Hands a transfer to the transport. */
  POST,
  /** Asks whether a transfer has ended. */
  POLL,
  /** Gives a handle back, which cancels a transfer that is open. */
  RELEASE;

  private final Labels labels = Labels.of(Labels.OPERATION, name().toLowerCase(Locale.ROOT));

  /** Returns its {@value Labels#OPERATION} label. */
  public Labels labels() {
    return labels;
  }
}
