package io.weir.page;

import io.weir.wire.history.History;
import java.io.IOException;

/** What a page shows. Any thread may call it. */
public interface PageSource {
  /**
   * Returns the present, with the ids that a trusted client, or any other, may see.
   *
   * @param isFirst whether the page has no rates yet, and would like the last ones
   */
  PageData now(boolean trusted, boolean isFirst);

  /** Returns the past, or throws with words for the user. */
  History past() throws IOException;

  /** Returns whether a trusted client, or any other, may see the ids in that. */
  boolean showsIds(boolean trusted);
}
