/** The ACL rule of the first release. Users have it on their servers, so it never changes. */
export const RELEASED_RULE = `delay-queue on >change-this-password resetchannels ~dq:* &dq:*
  +eval +evalsha +time +ping +publish +subscribe +unsubscribe
  +del +exists +get +set +pexpire +pttl +unlink
  +hdel +hexists +hget +hmget +hset +hstrlen
  +lindex +llen +lpush +lrange +ltrim +sadd +srem +sscan
  +zadd +zcard +zcount +zmscore +zrange +zrangebyscore +zrem +zremrangebyrank +zscore`;

export const asReleasedUser = (url) => url.replace('//', '//delay-queue:change-this-password@');
