package io.weir.engine.aws;

/**
 * One pass over an object's bytes, as its reader sees it. In a download it is the server that keeps
 * the reader waiting, and in an upload the application.
 */
interface Flow {
  /** The reader, which had all that it wanted, wants more. */
  void wanted();

  /**
   * The reader has come this far, and may want more still. After a reset it covers ground again.
   */
  void reached(long position, boolean wantsMore);

  /** There are no more. */
  void ended();

  /** Reading failed. */
  void failed(Throwable cause);

  /** The reader stopped, whether or not it had reached the end. */
  void closed();
}
