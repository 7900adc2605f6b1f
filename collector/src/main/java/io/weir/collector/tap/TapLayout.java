package io.weir.collector.tap;

import java.nio.ByteOrder;

/**
 * The fields of a tap file that every version has in the same place within their entry. The {@link
 * TapDescription} gives the rest. The manual's page on the tap file says what each field means, and
 * how to read it while it changes.
 */
final class TapLayout {
  static final ByteOrder ORDER = ByteOrder.LITTLE_ENDIAN;

  static final int LATEST_VERSION = 2;

  static final int MAX_CELLS = 304;
  static final int MAX_DESCRIPTION_BYTES = 16_384;
  static final int SETTING_NAME_BYTES = 32;

  /** Those from {@link #EXITED} to {@link #ENGINE_SIGNAL} are 0 in version 1. */
  static final class Header {
    static final int VERSION = 8;
    static final int PID = 16;
    static final int NAMESPACE = 24;
    static final int START = 40;
    static final int START_CLOCK = 48;
    static final int BOUND_COUNT = 56;
    static final int CELL_COUNT = 64;
    static final int DESTROYED = 72;
    static final int PARTS_OFF = 80;
    static final int LINK_CHANGES = 88;
    static final int LINKS_IN_USE = 96;
    static final int OPEN_IN_USE = 104;
    static final int LAST_CALL = 112;
    static final int MISSING = 120;
    static final int UNLISTED = 128;
    static final int FOLDED = 136;
    static final int REGISTERED = 144;
    static final int DEREGISTERED = 152;
    static final int LAST_REGISTERED = 160;
    static final int LAST_DEREGISTERED = 168;
    static final int ERRORS = 176;
    static final int FAILED_RECORDS = 272;
    static final int EXITED = 280;
    static final int EXIT_STATUS = 288;
    static final int CLOCK_OFFSET = 296;
    static final int PARENT = 304;
    static final int SETTINGS_IN_USE = 312;
    static final int ENGINE_SIGNAL = 320;
    static final int AGENT = 512;
    static final int HOST = 768;
    static final int RANK = 896;
    static final int RANK_END = RANK + 64;
    static final int TITLE = 1024;
    static final int BOUNDS = 1280;
    static final int CELL_LIMITS = 1536;
    static final int BYTES = 4096;

    private Header() {}
  }

  /** A field that is there for each direction has {@code tx} first. */
  static final class Lane {
    static final int RECORDS = 0;
    static final int LAST_CLOCK = 8;
    static final int TIME = 16;
    static final int POST_TIME = 24;
    static final int BYTES = 32;
    static final int LAST_BYTES = 48;
    static final int LAST_TIME = 64;
    static final int LAST_POST_TIME = 72;
    static final int SIZES = 128;
    static final int SIZES_STRIDE = 128;
    static final int TIME_CELLS = 384;
    static final int POST_TIME_CELLS = 2816;
    static final int SLOWEST = 5248;
    static final int SLOWEST_COUNT = 32;

    private Lane() {}
  }

  static final class LinkField {
    static final int KEY = 0;
    static final int MADE = 8;
    static final int ABANDONED = 24;
    static final int FAILURES = 32;
    static final int BACKEND = 128;
    static final int TRANSPORTS = 160;
    static final int PEER = 256;
    static final int TEXT_END = 512;

    // From version 2.
    static final int CONNECTED = 512;
    static final int DISCONNECTED = 520;
    static final int BROKEN = 528;

    private LinkField() {}
  }

  static final class Tally {
    static final int KEY = 0;
    static final int BYTES = 16;
    static final int TIME = 24;
    static final int POLL_GAP = 32;
    static final int LAST_CLOCK = 40;
    static final int GROUPS = 48;
    static final int DIRECTION = 56;
    static final int MIN_BYTES = 64;
    static final int CELLS_IN_GROUP = 8;

    private Tally() {}
  }

  private TapLayout() {}
}
