package io.weir.nixl;

/** Takes the events of a ring, in order. */
@FunctionalInterface
public interface EventHandler {
  /** The id of an event whose name, which older rings hold in place of an id, is not known. */
  int UNKNOWN_NAME = -1;

  /**
   * Takes one event.
   *
   * @param id an {@link io.weir.spi.EventType#id}, or any other number for an unknown event
   * @param value unsigned
   */
  void event(int id, long value);
}
