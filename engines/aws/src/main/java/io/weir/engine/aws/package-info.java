/** Meters the AWS SDK's S3 clients; start at {@link io.weir.engine.aws.S3Meter}. */
@NullMarked
package io.weir.engine.aws;

import org.jspecify.annotations.NullMarked;
