"""The vocabulary of the main-text network. Commas and newlines separate term groups; each group shares one embedding.

One embedding per frequent term overfits to sites. Grouping also transfers what is learned from English to Chinese,
which has few training pages.
"""

import re

import numpy as np

from gridlift.backends.html.tokenizer import BUCKET_COUNT, tokenize_strings

WORD_GROUPS = """
    copyright rights reserved trademark 版权 ICP 转载, privacy terms disclaimer 声明 免责, cookies consent
    comments 评论 跟贴 跟帖 留言, share tweet 分享, facebook twitter instagram linkedin pinterest whatsapp
    related similar also 相关 延伸, recommended popular trending latest recent 推荐 热门 热点 排行
    login log sign register password account 登录 注册, advertisement ad sponsored 广告, affiliate commission earn
    subscribe newsletter inbox signup 订阅 扫码 扫一 维码, follow 关注, email, contact 联系, previous next 上一 下一
    home menu skip 首页, reply replies quote 回复, posted published updated 发表 发布, joined posts member 积分
    click tap 点击, tags tagged filed categories 标签 键词, author writer editor reporter 作者 编辑 责编, by, about
    source 来源, photo image getty credit, print 打印, back 返回, loading 加载, read, more 更多, learn, view see show
    ago, min, am pm, javascript browser, please, reviews rating stars, cart shop buy, shipping delivery, price sale
    filter sort, search 搜索, free, download app 下载, faq faqs frequently, contents, references, helpful feedback
    we our us, you your, i my, jan feb mar apr jun jul aug sep oct nov dec january february april june july october, 0
"""
HINT_GROUPS = """
    p, div, span, a, li, ul, ol, dl dt dd, h, table, td th tr tbody, pre code highlight
    blockquote quote, section, article, main, header head masthead, footer foot, aside sidebar side rail
    nav navigation navbar menu submenu megamenu dropdown, breadcrumb crumb, pagination pager prev next
    content text txt zhengwen neirong, body, entry story prose richtext rte wysiwyg markdown, post posts
    comment cmt disqus pinglun tie, reply replies answer question message msg, forum thread topic discussion qa
    related recommended more popular trending latest recent hot similar also xiangguan outbrain taboola
    share sharing social follow facebook, twitter tweet embed instagram, ad ads advert sponsor promo banner gg dfp cta
    newsletter subscribe signup login register paywall, cookie consent gdpr privacy, modal popup overlay dialog drawer
    tooltip rollover popover, caption figcaption credit, figure image img photo gallery, video player
    slider carousel swiper slick, author byline bio writer editor, user username avatar profile member, signature sig
    date time published timestamp, meta info source, tag tags category keywords, title heading headline
    description desc summary excerpt teaser dek intro lead subtitle abstract, card tile, item items, list feed
    grid, product sku, price, review rating testimonial, faq accordion, tab tabs tabpanel, spec feature details
    button btn action tools toolbar, form input label search, filter facet sort, cart checkout shipping, widget module
    hidden hide none invisible, mobile, toc, copyright disclaimer legal, notice alert error noscript, hero
    link links, strong b, em i, small, news blog, doc docs documentation, listing archive results
"""
PAGE_TYPE_GROUPS = """
    article articles posting story single, news, blog wordpress, website, product products offer item sku dp
    forum forums bbs community discussion discourse xenforo phpbb vbulletin discuz flarum nodebb 论坛 社区
    thread threads topic viewtopic showthread t, question questions answer qa ask, comment
    collection collections category categories catalog group, list archive tag search index
    shop store shopify woocommerce magento, docs documentation sphinx docutils docusaurus mkdocs wiki manual api
    service services solutions business, faq, review rating, home
"""


def build_vocabulary() -> np.ndarray:
    """Return the map from hash bucket to embedding row, or to 0, with one row each for words, hints and page types."""
    vocabulary = np.zeros((3, BUCKET_COUNT), np.uint8)
    for bucket_to_row, groups in zip(vocabulary, (WORD_GROUPS, HINT_GROUPS, PAGE_TYPE_GROUPS), strict=True):
        for row, group in enumerate(re.split(r",|\n", groups.strip()), 1):
            bucket_to_row[[tokenize_strings([term]).bucket[0] for term in group.split()]] = row
    return vocabulary
